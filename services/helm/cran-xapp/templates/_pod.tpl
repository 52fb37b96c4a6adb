{{/* What the xApp's pods and the link's have in common. */}}
{{- define "xapp.pod" -}}
# A Service named cran-xapp would otherwise set CRAN_XAPP_PORT to a URL.
enableServiceLinks: false
automountServiceAccountToken: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ if kindIs "map" . }}{{ include "xapp.quoted" .name }}{{ else }}{{ include "xapp.quoted" . }}{{ end }}
  {{- end }}
{{- end }}
nodeSelector: {{ include "xapp.texts" .Values.nodeSelector }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
{{- end -}}

{{- define "xapp.image" -}}
image: "{{ .Values.image.repository }}:{{ include "xapp.text" (.Values.image.tag | default .Chart.AppVersion) }}"
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end -}}

{{- define "xapp.token" -}}
{{- if not .Values.auth.allowAnonymous }}
- name: CRAN_XAPP_TOKEN
  valueFrom:
    secretKeyRef:
      name: {{ required "name the token's Secret in auth.existingSecret" .Values.auth.existingSecret | include "xapp.quoted" }}
      key: {{ include "xapp.quoted" .Values.auth.key }}
{{- end }}
{{- end -}}

{{- define "xapp.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end -}}

{{- define "xapp.sitesVolume" -}}
{{- $existing := .Values.existingSites }}
{{- if $existing.volumeClaim }}
- {name: sites, persistentVolumeClaim: {claimName: {{ include "xapp.quoted" $existing.volumeClaim }}, readOnly: true}}
{{- else if or .Values.sites $existing.configMap }}
- {name: sites, configMap: {name: {{ include "xapp.quoted" ($existing.configMap | default (include "xapp.name" .)) }}}}
{{- end }}
{{- end -}}
