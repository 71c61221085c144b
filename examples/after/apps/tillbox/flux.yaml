apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: tillbox
  namespace: flux-system
spec:
  interval: 30m
  path: ./apps/tillbox/app
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  targetNamespace: shop
