{{- if .Values.sites }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "xapp.metadata" . | nindent 2 }}
data:
  {{- range $name, $site := .Values.sites }}
  {{ printf "%s.yaml" $name | quote }}: {{ kindIs "string" $site | ternary $site (toYaml $site) | toJson }}
  {{- end }}
{{- end }}
