# The whole system on generated orders. See docs/deployment.md.
name: streamprofile

x-streamprofile: &streamprofile
  build: {context: ., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]

x-role: &role
  <<: *streamprofile
  environment:
    KAFKA_BROKERS: kafka:29092
    STORE_URL: redis://redis:6379/0
    SERVE_URL: http://serve:8080
    LISTEN_HOST: 0.0.0.0
    API_KEY: ${STREAMPROFILE_API_KEY:?set it in .env, as docs/deployment.md shows}
  volumes: ["./deploy/compose/streamprofile.yaml:/etc/streamprofile/config.yaml:ro"]
  stop_grace_period: 15s
  healthcheck:
    test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:9464/readyz').raise_for_status()"]
    interval: 10s
    timeout: 5s
    start_period: 2m

services:
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: INTERNAL://:29092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:29092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: 6
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:29092", --list]
      interval: 15s
      timeout: 20s
      start_period: 1m

  redis:
    image: redis:7.4
    restart: unless-stopped
    command: redis-server --appendonly yes --appendfsync always --maxmemory 1gb --maxmemory-policy noeviction
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep PONG"]
      interval: 5s
      start_period: 1m

  traffic:
    <<: *streamprofile
    entrypoint: [python, -m, stream.cli.demo.traffic]
    command: [--brokers, "kafka:29092", --topic, orders]
    depends_on:
      kafka: {condition: service_healthy}

  consume:
    <<: *role
    command: [consume, -c, /etc/streamprofile/config.yaml]
    deploy: {replicas: 2}
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_healthy}

  sink:
    <<: *role
    command: [sink, -c, /etc/streamprofile/config.yaml]
    depends_on:
      serve: {condition: service_healthy}

  serve:
    <<: *role
    command: [serve, -c, /etc/streamprofile/config.yaml]
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      redis: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [monitoring]
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]
      interval: 10s

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [monitoring]
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streamprofile.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/datasource.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ./deploy/grafana/dashboard.json:/etc/grafana/dashboards/streamprofile.json:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]
      interval: 10s
    depends_on:
      prometheus: {condition: service_healthy}

volumes:
  kafka:
  redis:
  prometheus:
  grafana:
