apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: quillpad
  namespace: flux-system
spec:
  interval: 30m
  path: ./apps/quillpad/app
  prune: true
  sourceRef:
    kind: GitRepository
    name: flux-system
  targetNamespace: notes
