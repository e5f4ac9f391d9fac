# A whole installation on one host. docs/deploying.md says which three files to put beside this one.
name: openflows

x-confined: &confined
  image: openflows
  pull_policy: never
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: ["/tmp:exec,mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

x-openflows: &openflows
  <<: *confined
  env_file: openflows.env
  environment:
    OPENFLOWS_REDIS_URL: "redis://:${REDIS_PASSWORD:?put it in .env}@redis"
    OPENFLOWS_REGISTRY: /etc/openflows/registry.json
  volumes:
    - {type: volume, target: /var/lib/openflows}  # caches and workspaces, for this container alone
    - type: bind
      source: ./registry.json
      target: /etc/openflows/registry.json
      read_only: true
      bind: {create_host_path: false}
  networks: [default, store]
  depends_on:
    redis: {condition: service_healthy}

services:
  redis:
    <<: *confined
    build:
      context: ..
      dockerfile: deploy/Dockerfile
      args: [PACKAGES, AGENTS]  # from .env, if they are there
    environment:
      REDISCLI_AUTH: "${REDIS_PASSWORD:?put it in .env}"
    entrypoint: [sh, -c]
    # On standard input, since any user of the host can read a process's arguments.
    command:
      - |
        exec redis-server - <<END
        requirepass "$$REDISCLI_AUTH"
        appendonly yes
        appendfsync always
        aof-load-truncated no
        maxmemory-policy noeviction
        END
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 5s
      start_period: 5m
    volumes: ["redis:/var/lib/openflows"]
    networks: [store]

  nexus:
    <<: *openflows
    command: [serve, --workers=0, "--listen=0.0.0.0:8040", --allow-host=nexus, --no-link]
    ports: ["127.0.0.1:8040:8040"]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8040/readyz')"]
      interval: 30s

  worker:
    <<: *openflows
    command: [worker]
    scale: ${WORKER_CONTAINERS:-1}
    # What bubblewrap needs in order to make sandboxes without root: namespaces, which Docker's
    # seccomp profile refuses; mounts in them, which its AppArmor profile refuses; and a /proc with
    # nothing covered, or the kernel mounts no second one.
    security_opt:
      - "no-new-privileges:true"
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    # For all its sandboxes together. It cannot make a cgroup for each.
    mem_limit: "${WORKER_MEMORY:-16g}"
    pids_limit: 16384
    stop_grace_period: 50m  # running steps finish

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    logging: {driver: local}
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    logging: {driver: local}
    environment:
      GF_SECURITY_ADMIN_PASSWORD: "${GRAFANA_PASSWORD:?put it in .env}"
      GF_SECURITY_SECRET_KEY: "${GRAFANA_SECRET_KEY:?put it in .env}"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/openflows.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/datasources:/etc/grafana/provisioning/datasources:ro
      - grafana:/var/lib/grafana

networks:
  store: {internal: true}

volumes: {redis: {}, prometheus: {}, grafana: {}}
