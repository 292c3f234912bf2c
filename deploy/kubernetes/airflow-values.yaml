# Values for Airflow's official Helm chart, 1.19 or later. docs/deployment.md lists the Secrets that they name.
airflowVersion: "3.3.2"
images:
  airflow:
    # Where you pushed the image of deploy/Dockerfile.
    repository: action-shapley
    tag: "0.1.0"
executor: CeleryExecutor

# Left alone, the chart makes a database and an admin user whose passwords everybody knows.
postgresql:
  enabled: false
createUserJob:
  enabled: false
data:
  metadataSecretName: airflow-database
apiSecretKeySecretName: airflow-keys
jwtSecretName: airflow-keys
fernetKeySecretName: airflow-keys
statsd:
  enabled: false

env:
  - name: ACTION_SHAPLEY_PUSHGATEWAY
    value: http://action-shapley-pushgateway:9091
  # Each run stores a release, with its training set. A count, such as "30", prunes the older ones.
  - name: ACTION_SHAPLEY_KEEP_RELEASES
    value: ""
secret:
  - envName: ACTION_SHAPLEY_REGISTRY
    secretName: action-shapley-registry
    secretKey: url

volumes:
  - name: action-shapley-home
    persistentVolumeClaim:
      claimName: action-shapley-home
  - name: action-shapley-studies
    configMap:
      name: action-shapley-studies
volumeMounts:
  - name: action-shapley-home
    mountPath: /opt/airflow/action-shapley
  - name: action-shapley-studies
    mountPath: /opt/airflow/studies
    readOnly: true

# A shard uses one core, so a worker takes as many tasks as it has cores.
config:
  celery:
    worker_concurrency: 2
workers:
  replicas: 2
  resources:
    requests: {cpu: "2", memory: 4Gi}
    limits: {memory: 8Gi}
