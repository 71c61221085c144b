apiVersion: tazuna.pepabo.com/v1
kind: Tazuna
spec:
  environments:
    live: {context_matches: ["^live-"]}
  manifests:
    - {name: web, type: kustomize, path: ./overlays/production, tags: [web]}
