apiVersion: apps/v1
kind: Deployment
metadata:
  name: quillpad
spec:
  selector:
    matchLabels:
      app: quillpad
  template:
    metadata:
      labels:
        app: quillpad
    spec:
      containers:
        - name: app
          image: registry.example.com/quillpad:0.9.4
          envFrom:
            - configMapRef:
                name: quillpad
          volumeMounts:
            - name: data
              mountPath: /data
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: quillpad-data
