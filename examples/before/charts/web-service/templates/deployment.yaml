apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "web-service.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "web-service.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "web-service.selector" . | nindent 8 }}
    spec:
      containers:
        - name: app
          image: {{ required "set an image" .Values.image }}
          ports:
            - name: http
              containerPort: {{ .Values.port }}
          {{- with .Values.envFromSecret }}
          envFrom:
            - secretRef:
                name: {{ . }}
          {{- end }}
