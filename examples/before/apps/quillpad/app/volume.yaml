apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: quillpad-data
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: ${STORAGE_CLASS}
  resources:
    requests:
      storage: 50Gi
