global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  # List every NEXUS. Each tells of the whole fleet, and workers have no port.
  - job_name: openflows
    static_configs:
      - targets: ["nexus:8040"]

# To be paged, name your Alertmanager:
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ["alertmanager.internal:9093"]
