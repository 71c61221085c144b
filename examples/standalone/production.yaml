# Values for charts/web.
replicas: 3
