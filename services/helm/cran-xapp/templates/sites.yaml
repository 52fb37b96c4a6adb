{{- if .Values.sites }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "xapp.metadata" . | nindent 2 }}
data:
  {{- range $name, $site := .Values.sites }}
  {{- if not (kindIs "string" $site) }}
  {{- fail (printf "give sites.%s as text, with --set-file or after `%s: |`, since Helm would read an id such as 010 as 8" $name $name) }}
  {{- end }}
  {{- if regexMatch "(?m)^[\\s\"]*calibration\"?: +[^\\s#]" $site }}
  {{- fail (printf "sites.%s names a calibration; put both files in a ConfigMap or on a volume, and name that in existingSites" $name) }}
  {{- end }}
  {{ printf "%s.yaml" $name | quote }}: {{ toJson $site }}
  {{- end }}
{{- end }}
