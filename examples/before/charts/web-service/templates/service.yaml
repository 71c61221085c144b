apiVersion: v1
kind: Service
metadata:
  {{- include "web-service.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "web-service.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 80
      targetPort: http
