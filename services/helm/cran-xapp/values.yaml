# More than one needs a Redis or Valkey under `store`.
replicas: 1
# Processes in each replica; one for each core that it may use.
workers: 1

# No image is published: build the Dockerfile and push it to your registry.
image:
  repository: cran-xapp
  tag: ""  # the chart's appVersion. Keep the quotes: YAML reads 1.0 as 1, and 010 as 8
  pullPolicy: IfNotPresent
  pullSecrets: []  # names of Secrets

auth:
  # A Secret of yours, which holds the bearer token under `key`.
  existingSecret: cran-xapp-token
  key: token
  # Serve with no token.
  allowAnonymous: false

# The text of each site file, as in `--set-file sites.campus=campus.yaml`. With none, the reference site.
sites: {}
# Or site files with their calibrations beside them, in one of these.
existingSites:
  configMap: ""  # a ConfigMap of yours, which holds up to 1 MiB
  volumeClaim: ""  # a PersistentVolumeClaim of yours
  files: []  # the site files in it, such as [campus.yaml]

# A1 policies. With neither a URL nor a Secret, they are kept in SQLite on a volume.
store:
  redisUrl: ""  # such as redis://redis:6379/0
  # A Secret of yours that holds the URL, for one with a password.
  existingSecret: ""
  key: url
  storageClass: ""
  size: 1Gi

tls:
  # A kubernetes.io/tls Secret, which turns on HTTPS.
  existingSecret: ""

# `cran-xapp run` beside the xApp, for one site. See docs/run.md.
link:
  # Its options, such as [--records=URL, "--o1=URL", --live]. With none, there is no link.
  args: []
  site: ""  # such as campus.yaml; needed only with several
  existingSecret: ""  # a Secret of yours, whose keys become files in /etc/cran-xapp/link
  folderClaim: ""  # a PersistentVolumeClaim of yours with PM files, mounted at /mnt/pm
  # For the journal and the record.
  storageClass: ""
  size: 10Gi
  stopSeconds: 120
  resources:
    requests: {cpu: 100m, memory: 512Mi}
  podAnnotations: {}

service:
  type: ClusterIP
  port: 8080

resources:
  requests: {cpu: "1", memory: 512Mi}

# More variables, such as CRAN_XAPP_ACCESS_LOG: "true".
env: {}
podAnnotations: {}
nodeSelector: {}
