apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: catalog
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
    image: registry.example.com/catalog:1.8.0
    host: catalog.${DOMAIN}
