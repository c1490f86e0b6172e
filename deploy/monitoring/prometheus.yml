# The targets are those of deploy/docker/compose.yaml. Keep the job names: the alerts and the dashboard use them.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: carom-proxy
    static_configs:
      - targets: ["proxy:8090"]
  - job_name: carom-loader
    static_configs:
      - targets: ["loader:8091"]
  - job_name: carom-origin
    static_configs:
      - targets: ["origin:8081"]
