{{- define "xapp.name" -}}
{{- ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "xapp.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "xapp.metadata" -}}
name: {{ include "xapp.name" . }}
labels: {{- include "xapp.labels" . | nindent 2 }}
{{- end -}}

{{- define "xapp.redis" -}}
{{- if or .Values.store.redisUrl .Values.store.existingSecret }}true{{ end -}}
{{- end -}}
