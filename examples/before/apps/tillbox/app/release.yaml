apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: tillbox
spec:
  interval: 1h
  chart:
    spec:
      chart: ./charts/web-service
      sourceRef:
        kind: GitRepository
        name: flux-system
        namespace: flux-system
  values:
    image: registry.example.com/tillbox:2.3.0
    host: tillbox.${DOMAIN}
    replicas: 2
    envFromSecret: tillbox-db
