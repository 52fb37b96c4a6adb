{{- if not (include "xapp.redis" .) }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "xapp.metadata" . | nindent 2 }}
  annotations:
    # Uninstalling does not delete the operator's policies.
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.store.storageClass }}
  storageClassName: {{ include "xapp.quoted" . }}
  {{- end }}
  resources:
    requests: {storage: {{ .Values.store.size }}}
{{- end }}
