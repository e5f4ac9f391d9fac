apiVersion: 1
providers:
  - name: openflows
    type: file
    options:
      path: /etc/grafana/provisioning/dashboards
