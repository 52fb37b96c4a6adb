apiVersion: 1
providers:
  - name: cran-xapp
    type: file
    disableDeletion: true
    options:
      path: /etc/grafana/dashboards
