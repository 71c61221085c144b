image: ""
host: ""
port: 8080
replicas: 1
# The name of a Secret whose keys become environment variables.
envFromSecret: ""
