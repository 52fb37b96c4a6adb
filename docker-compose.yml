# The xApp, a simulated network, Prometheus and Grafana. See docs/monitoring.md.
name: cran-xapp

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

# Docker hands its own proxy settings to containers, but these only talk to each other.
x-no-proxy: &no-proxy
  HTTP_PROXY: ""
  http_proxy: ""

# A whole folder, since a site file names its calibration by a path beside it.
x-sites: &sites ${SITE_DIR:-./examples}:/etc/cran-xapp/sites:ro

x-rehearsal: &rehearsal
  profiles: [link]
  build: .
  working_dir: /etc/cran-xapp/sites
  read_only: true
  tmpfs: [/tmp]

x-check: &check
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 300s # a first start compiles the kernel

services:
  xapp:
    <<: *service
    build: .
    command: [cran-xapp, serve]
    working_dir: /etc/cran-xapp/sites
    environment:
      <<: *no-proxy
      CRAN_XAPP_HOST: 0.0.0.0
      CRAN_XAPP_PORT: "8080"
      CRAN_XAPP_SITE: ${SITE:-}
      # Only this stack's containers and this machine can reach it. Before publishing the port
      # more widely, replace this line with a CRAN_XAPP_TOKEN.
      CRAN_XAPP_ALLOW_ANONYMOUS: "true"
      CRAN_XAPP_STORE: /var/lib/cran-xapp/policies.sqlite
    ports: ["127.0.0.1:${XAPP_PORT:-8080}:8080"]
    read_only: true
    tmpfs: [/tmp]
    volumes:
      - *sites
      - kernel-cache:/var/cache/cran-xapp
      - a1-policies:/var/lib/cran-xapp
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - >-
          import os, urllib.request as web;
          web.urlopen('http://127.0.0.1:%s/ric/v1/health/ready' % os.environ['CRAN_XAPP_PORT'])

  agent:
    <<: *service
    build: .
    command: [cran-sim, run]
    working_dir: /etc/cran-xapp/sites
    environment:
      <<: *no-proxy
      CRAN_SIM_URL: http://xapp:8080
      CRAN_SIM_HOST: 0.0.0.0
      CRAN_SIM_PORT: "8090"
      CRAN_SIM_SITE: ${SITE:-}
      CRAN_SIM_SCENARIO: ${SCENARIO:-day}
      CRAN_SIM_INTERVAL: "2" # one epoch for each scrape
    ports: ["127.0.0.1:${AGENT_PORT:-8090}:8090"]
    read_only: true
    tmpfs: [/tmp]
    volumes:
      - *sites
      - kernel-cache:/var/cache/cran-xapp
    depends_on:
      xapp:
        condition: service_healthy
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - >-
          import os, urllib.request as web;
          web.urlopen('http://127.0.0.1:%s/health' % os.environ['CRAN_SIM_PORT'])

  # `docker compose --profile link up` adds these two. See docs/run.md.
  ran:
    <<: [*service, *rehearsal]
    command: [cran-sim, ran]
    environment:
      <<: *no-proxy
      CRAN_SIM_HOST: 0.0.0.0
      CRAN_SIM_PORT: "8091"
      CRAN_SIM_SITE: ${SITE:-town}
      CRAN_SIM_INTERVAL: "10"
    ports: ["127.0.0.1:${RAN_PORT:-8091}:8091"]
    volumes:
      - *sites
      - kernel-cache:/var/cache/cran-xapp
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - import os, urllib.request as web; web.urlopen('http://127.0.0.1:%s/clock' % os.environ['CRAN_SIM_PORT'])

  link:
    <<: [*service, *rehearsal]
    command: [cran-xapp, run]
    environment:
      <<: *no-proxy
      CRAN_XAPP_SITE: ${SITE:-town}
      CRAN_XAPP_RECORDS: http://ran:8091/records
      CRAN_XAPP_O1: http://ran:8091/o1/NRCellCU={id}/CESManagementFunction=1
      CRAN_XAPP_CLOCK: http://ran:8091/clock
      CRAN_XAPP_WAKE_S: "0"
      CRAN_XAPP_LIVE: "true"
      CRAN_XAPP_STATE: /var/lib/cran-xapp
      CRAN_XAPP_METRICS_HOST: 0.0.0.0
      CRAN_XAPP_METRICS_PORT: "9091"
    ports: ["127.0.0.1:${LINK_PORT:-9091}:9091"]
    stop_grace_period: 120s # at a stop it wakes its cells
    volumes:
      - *sites
      - kernel-cache:/var/cache/cran-xapp
      - link-state:/var/lib/cran-xapp
    depends_on:
      ran:
        condition: service_healthy
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - import os, urllib.request as web; web.urlopen('http://127.0.0.1:' + os.environ['CRAN_XAPP_METRICS_PORT'])

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=2d
    environment: *no-proxy
    ports: ["127.0.0.1:${PROMETHEUS_PORT:-9090}:9090"]
    volumes:
      - ./services/prometheus:/etc/prometheus:ro
      - prometheus-data:/prometheus
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:11.6.1
    environment:
      <<: *no-proxy
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_ANALYTICS_FEEDBACK_LINKS_ENABLED: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/network.json
    ports: ["127.0.0.1:${GRAFANA_PORT:-3000}:3000"]
    volumes:
      - ./services/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./services/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./services/grafana/dashboards:/etc/grafana/dashboards:ro
    depends_on:
      prometheus:
        condition: service_healthy
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  a1-policies:
  kernel-cache:
  link-state:
  prometheus-data:
