replicas: 1
image:
  repository: registry.example.com/web
  tag: 1.4.0
