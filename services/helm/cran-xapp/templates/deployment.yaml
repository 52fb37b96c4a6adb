{{- $redis := include "xapp.redis" . }}
{{- if and (gt (int .Values.replicas) 1) (not $redis) }}
{{- fail "replicas share their A1 policies through Redis: set store.redisUrl or store.existingSecret" }}
{{- end }}
{{- $existing := .Values.existingSites }}
{{- $sites := compact (list .Values.sites $existing.configMap $existing.volumeClaim) }}
{{- if gt (len $sites) 1 }}
{{- fail "give only one of sites, existingSites.configMap and existingSites.volumeClaim" }}
{{- end }}
{{- if ne (empty $existing.files) (empty (or $existing.configMap $existing.volumeClaim)) }}
{{- fail "existingSites needs a configMap or a volumeClaim, and the names of the site files in it under files" }}
{{- end }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tls.existingSecret) }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "xapp.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $redis }}
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
    {{- else }}
    # Only one node at a time can mount the store's volume.
    type: Recreate
    {{- end }}
  selector:
    matchLabels: {{- include "xapp.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "xapp.labels" . | nindent 8 }}
      annotations: {{ include "xapp.texts" (merge (dict "checksum/sites" (toJson .Values.sites | sha256sum)) .Values.podAnnotations) }}
    spec:
      {{- include "xapp.pod" . | trim | nindent 6 }}
      containers:
        - name: xapp
          {{- include "xapp.image" . | trim | nindent 10 }}
          command: [cran-xapp, serve]
          args:
            - --host=0.0.0.0
            - --port=8080
            - --workers={{ .Values.workers }}
            {{- range $name, $_ := .Values.sites }}
            - {{ printf "--site=/etc/cran-xapp/sites/%s.yaml" $name | quote }}
            {{- end }}
            {{- range $existing.files }}
            - {{ printf "--site=/etc/cran-xapp/sites/%s" . | quote }}
            {{- end }}
            {{- if .Values.auth.allowAnonymous }}
            - --allow-anonymous
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - --tls-cert=/etc/cran-xapp/tls/tls.crt
            - --tls-key=/etc/cran-xapp/tls/tls.key
            {{- end }}
          env:
            {{- include "xapp.token" . | trim | nindent 12 }}
            - name: CRAN_XAPP_STORE
              {{- if .Values.store.existingSecret }}
              valueFrom:
                secretKeyRef:
                  name: {{ include "xapp.quoted" .Values.store.existingSecret }}
                  key: {{ include "xapp.quoted" .Values.store.key }}
              {{- else }}
              value: {{ .Values.store.redisUrl | default "/var/lib/cran-xapp/policies.sqlite" | quote }}
              {{- end }}
            {{- range $name, $value := .Values.env }}
            - {name: {{ $name | quote }}, value: {{ include "xapp.quoted" $value }}}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          # A new pod compiles the kernel before it is ready, which slows its other answers.
          startupProbe:
            httpGet: {path: /ric/v1/health/alive, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /ric/v1/health/alive, port: http, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ric/v1/health/ready, port: http, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # Requests still come until every node has dropped the pod from the Service.
            preStop:
              sleep: {seconds: 5}
          resources: {{ toJson .Values.resources }}
          {{- include "xapp.confined" . | trim | nindent 10 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: cache, mountPath: /var/cache/cran-xapp}
            {{- if not $redis }}
            - {name: store, mountPath: /var/lib/cran-xapp}
            {{- end }}
            {{- if $sites }}
            - {name: sites, mountPath: /etc/cran-xapp/sites, readOnly: true}
            {{- end }}
            {{- if .Values.tls.existingSecret }}
            - {name: tls, mountPath: /etc/cran-xapp/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: cache, emptyDir: {}}
        {{- if not $redis }}
        - {name: store, persistentVolumeClaim: {claimName: {{ include "xapp.name" . }}}}
        {{- end }}
        {{- include "xapp.sitesVolume" . | trim | nindent 8 }}
        {{- with .Values.tls.existingSecret }}
        - {name: tls, secret: {secretName: {{ include "xapp.quoted" . }}}}
        {{- end }}
