apiVersion: 1
datasources:
  - name: Prometheus
    uid: cran-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true
    editable: false
    jsonData:
      timeInterval: 2s # Prometheus's scrape interval
