{{- $link := .Values.link }}
{{- if $link.args }}
{{- $files := concat (list) .Values.existingSites.files }}
{{- range $name, $_ := .Values.sites }}{{ $files = append $files (printf "%s.yaml" $name) }}{{ end }}
{{- $site := $link.site | default (ternary (first $files) "" (eq (len $files) 1)) }}
{{- if not (has $site $files) }}
{{- fail (printf "the link needs one of the chart's site files in link.site; there are %v" $files) }}
{{- end }}
{{- $name := printf "%s-link" (include "xapp.name" . | trunc 47 | trimSuffix "-") }}
{{- $labels := dict "app.kubernetes.io/name" (printf "%s-link" .Chart.Name) "app.kubernetes.io/instance" .Release.Name }}
apiVersion: apps/v1
# Unlike a Deployment, it never starts a second pod while the first may still run.
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{ toJson $labels }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  selector:
    matchLabels: {{ toJson $labels }}
  template:
    metadata:
      labels: {{ toJson $labels }}
      annotations: {{ include "xapp.texts" (merge (dict "checksum/sites" (toJson .Values.sites | sha256sum)) $link.podAnnotations) }}
    spec:
      {{- include "xapp.pod" . | trim | nindent 6 }}
      # At a stop it wakes its cells, and keeps trying for --settle-s.
      terminationGracePeriodSeconds: {{ $link.stopSeconds }}
      containers:
        - name: link
          {{- include "xapp.image" . | trim | nindent 10 }}
          command: [cran-xapp, run]
          args:
            - {{ printf "--site=/etc/cran-xapp/sites/%s" $site | quote }}
            - --xapp={{ ternary "http" "https" (empty .Values.tls.existingSecret) }}://{{ include "xapp.name" . }}:{{ .Values.service.port }}
            - --metrics-host=0.0.0.0
            - --metrics-port=9091
            {{- range $link.args }}
            - {{ include "xapp.quoted" . }}
            {{- end }}
          env:
            - {name: CRAN_XAPP_STATE, value: /var/lib/cran-xapp}
            {{- include "xapp.token" . | trim | nindent 12 }}
          ports:
            - {name: metrics, containerPort: 9091}
          resources: {{ toJson $link.resources }}
          {{- include "xapp.confined" . | trim | nindent 10 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: cache, mountPath: /var/cache/cran-xapp}
            - {name: state, mountPath: /var/lib/cran-xapp}
            - {name: sites, mountPath: /etc/cran-xapp/sites, readOnly: true}
            {{- if $link.existingSecret }}
            - {name: secrets, mountPath: /etc/cran-xapp/link, readOnly: true}
            {{- end }}
            {{- if $link.folderClaim }}
            - {name: pm, mountPath: /mnt/pm, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: cache, emptyDir: {}}
        {{- include "xapp.sitesVolume" . | trim | nindent 8 }}
        {{- with $link.existingSecret }}
        - {name: secrets, secret: {secretName: {{ include "xapp.quoted" . }}}}
        {{- end }}
        {{- with $link.folderClaim }}
        - {name: pm, persistentVolumeClaim: {claimName: {{ include "xapp.quoted" . }}, readOnly: true}}
        {{- end }}
  # Uninstalling does not delete the journal.
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $link.storageClass }}
        storageClassName: {{ include "xapp.quoted" . }}
        {{- end }}
        resources:
          requests: {storage: {{ $link.size }}}
{{- end }}
