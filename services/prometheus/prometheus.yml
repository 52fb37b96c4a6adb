global:
  # The agent plays an epoch every 2 s. A real network needs no more than its own decision period.
  scrape_interval: 2s
  evaluation_interval: 10s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: xapp
    static_configs:
      - targets: ["xapp:8080"]
  - job_name: agent
    static_configs:
      - targets: ["agent:8090"]
  # Up only with `docker compose --profile link`.
  - job_name: link
    static_configs:
      - targets: ["link:9091"]
