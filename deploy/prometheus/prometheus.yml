global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  # List every NEXUS, by a name that it was given with --allow-host. Workers have no port.
  - job_name: openflows
    static_configs:
      - targets: ["nexus:8040"]
    # With no token, all tenants are one, called "(hidden)", and so are all model providers. For
    # their names, run `openflows token add prometheus --scope read --days 3650 --json`, and give it:
    # authorization: {credentials: TOKEN}

# To be paged, name your Alertmanager:
# alerting:
#   alertmanagers:
#     - static_configs:
#         - targets: ["alertmanager.internal:9093"]
