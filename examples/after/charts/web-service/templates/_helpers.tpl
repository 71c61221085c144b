{{- define "web-service.selector" -}}
app.kubernetes.io/name: {{ .Release.Name }}
{{- end }}

{{- define "web-service.metadata" -}}
name: {{ .Release.Name }}
labels:
  {{- include "web-service.selector" . | nindent 2 }}
  helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}
