apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - volume.yaml
configMapGenerator:
  - name: quillpad
    literals:
      - BASE_URL=https://notes.${DOMAIN}
