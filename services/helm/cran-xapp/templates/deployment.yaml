{{- $redis := include "xapp.redis" . }}
{{- if and (gt (int .Values.replicas) 1) (not $redis) }}
{{- fail "replicas share their A1 policies through Redis: set store.redisUrl or store.existingSecret" }}
{{- end }}
{{- if and .Values.existingSites.configMap (or .Values.sites (not .Values.existingSites.files)) }}
{{- fail "with existingSites.configMap, list its site files in existingSites.files and leave sites empty" }}
{{- end }}
{{- $sites := .Values.existingSites.configMap | default (ternary "" (include "xapp.name" .) (empty .Values.sites)) }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tls.existingSecret) }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "xapp.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if $redis }}
    rollingUpdate: {maxUnavailable: 0}
    {{- else }}
    # Only one node at a time can mount the store's volume.
    type: Recreate
    {{- end }}
  selector:
    matchLabels: {{- include "xapp.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "xapp.labels" . | nindent 8 }}
      annotations:
        checksum/sites: {{ toJson .Values.sites | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      # A Service named cran-xapp would otherwise set CRAN_XAPP_PORT to a URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: xapp
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [cran-xapp, serve]
          args:
            - --host=0.0.0.0
            - --port=8080
            - --workers={{ .Values.workers }}
            {{- range $name, $_ := .Values.sites }}
            - {{ printf "--site=/etc/cran-xapp/sites/%s.yaml" $name | quote }}
            {{- end }}
            {{- range .Values.existingSites.files }}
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
            {{- if not .Values.auth.allowAnonymous }}
            - name: CRAN_XAPP_TOKEN
              valueFrom:
                secretKeyRef:
                  name: {{ required "name the token's Secret in auth.existingSecret" .Values.auth.existingSecret | quote }}
                  key: {{ .Values.auth.key | quote }}
            {{- end }}
            - name: CRAN_XAPP_STORE
              {{- if .Values.store.existingSecret }}
              valueFrom:
                secretKeyRef:
                  name: {{ .Values.store.existingSecret | quote }}
                  key: {{ .Values.store.key | quote }}
              {{- else }}
              value: {{ .Values.store.redisUrl | default "/var/lib/cran-xapp/policies.sqlite" | quote }}
              {{- end }}
            {{- range $name, $value := .Values.env }}
            - {name: {{ $name | quote }}, value: {{ $value | quote }}}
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
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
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
        {{- if $sites }}
        - {name: sites, configMap: {name: {{ $sites | quote }}}}
        {{- end }}
        {{- with .Values.tls.existingSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
