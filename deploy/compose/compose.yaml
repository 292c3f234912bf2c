# Airflow, Prometheus and Grafana on one machine, with the demo study. Run ./make-secrets first.
name: action-shapley

x-airflow: &airflow
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
    args:
      TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}
  environment:
    AIRFLOW__CORE__EXECUTOR: LocalExecutor
    AIRFLOW__CORE__PARALLELISM: ${PARALLELISM:-4}
    AIRFLOW__CORE__LOAD_EXAMPLES: "false"
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://api-server:8080/execution/
    AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run ./make-secrets}
    # Airflow makes up this user's password at its first start, and keeps it in this file.
    AIRFLOW__CORE__AUTH_MANAGER: airflow.api_fastapi.auth.managers.simple.simple_auth_manager.SimpleAuthManager
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS: admin:admin
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE: /opt/airflow/config/passwords.json
    AIRFLOW__API__SECRET_KEY: ${AIRFLOW_API_SECRET:?run ./make-secrets}
    AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run ./make-secrets}
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg2://airflow:${POSTGRES_PASSWORD:?run ./make-secrets}@postgres/airflow
    ACTION_SHAPLEY_PUSHGATEWAY: http://pushgateway:9091
    ACTION_SHAPLEY_KEEP_RELEASES: ${KEEP_RELEASES:-}
  volumes:
    - ${STUDIES:-../../examples/postgres}:/opt/airflow/studies:ro
    - action-shapley:/opt/airflow/action-shapley
    - airflow-config:/opt/airflow/config
    - airflow-logs:/opt/airflow/logs
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  postgres:
    image: postgres:16
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run ./make-secrets}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, airflow]
      interval: 5s
      retries: 20
    restart: unless-stopped

  migrate:
    <<: *airflow
    command: db migrate
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  api-server:
    <<: *airflow
    command: api-server
    ports:
      - ${BIND:-127.0.0.1}:8080:8080
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:8080/execution/health"]
      interval: 5s
      start_period: 2m

  dag-processor:
    <<: *airflow
    command: dag-processor

  scheduler:
    <<: *airflow
    command: scheduler
    depends_on:
      api-server:
        condition: service_healthy

  # It has no sign-in, and whoever can push to it can steer a controller: its port stays inside the stack.
  pushgateway:
    image: prom/pushgateway:v1.11.1
    command: [--persistence.file=/pushgateway/metrics, --persistence.interval=10s]
    volumes:
      - pushgateway:/pushgateway
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.28.1
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    volumes:
      - ../prometheus/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager
    ports:
      - 127.0.0.1:9093:9093
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run ./make-secrets}
      PROMETHEUS_URL: http://prometheus:9090
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports:
      - ${BIND:-127.0.0.1}:3000:3000
    restart: unless-stopped

volumes:
  action-shapley:
  airflow-config:
  airflow-logs:
  alertmanager:
  grafana:
  postgres:
  prometheus:
  pushgateway:
