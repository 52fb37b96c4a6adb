{{/* A Service's name starts with a letter and has no dot, which a release's need not. */}}
{{- define "xapp.name" -}}
{{- $release := .Release.Name | replace "." "-" -}}
{{- if regexMatch "^[0-9]" $release }}{{ .Chart.Name }}-{{ $release }}
{{- else if contains .Chart.Name $release }}{{ $release }}
{{- else }}{{ $release }}-{{ .Chart.Name }}
{{- end -}}
{{- end -}}

{{/* A value as text. Helm reads a bare number as a float, which would print as 2.0270103e+07. */}}
{{- define "xapp.text" -}}
{{- if not (kindIs "float64" .) }}{{ toString . }}
{{- else if eq . (floor .) }}{{ int64 . }}
{{- else }}{{ fail (printf "put the value %v in quotes: as a number, 1.10 is the same as 1.1" .) }}
{{- end -}}
{{- end -}}

{{- define "xapp.quoted" -}}
{{- include "xapp.text" . | toJson -}}
{{- end -}}

{{/* A mapping whose values must all be text. */}}
{{- define "xapp.texts" -}}
{{- $texts := dict -}}
{{- range $key, $value := . }}{{ $_ := set $texts $key (include "xapp.text" $value) }}{{ end -}}
{{- toJson $texts -}}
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
