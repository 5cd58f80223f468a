# Values for Airflow's official Helm chart. docs/kubernetes.md has the commands and the Secrets that they need.
airflowVersion: 3.4.1
executor: KubernetesExecutor
images:
  airflow: {repository: airflow-nova, tag: 0.3.0}

postgresql: {enabled: false}
data: {metadataSecretName: airflow-database}
fernetKeySecretName: airflow-keys
apiSecretKeySecretName: airflow-keys
jwtSecretName: airflow-keys
# It would make a user admin with the password admin. Administrators come from OIDC.
createUserJob: {enabled: false}

# This becomes airflow.cfg, which every pod can read: no credential belongs here.
config:
  core:
    auth_manager: airflow_nova.plugins.auth_manager.NovaAuthManager
  api:
    base_url: https://airflow.example.com
  dag_processor:
    dag_bundle_config_list: >-
      [{"name": "nova", "classpath": "airflow_nova.dag_factory.bundle.NovaDagBundle", "kwargs": {}},
      {"name": "dags-folder", "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle", "kwargs": {}}]
  logging:
    # A task's pod is gone when someone reads its log.
    remote_logging: "True"
    remote_base_log_folder: s3://example-logs/airflow
  nova:
    kubernetes_namespace: '{{ .Release.Namespace }}'
    objects_location: s3://example-objects/nova
    lake_location: s3://example-lake/tables
    catalog_url: postgresql://db.example.com/iceberg
    trino_url: https://trino.example.com

extraEnvFrom: |
  - secretRef: {name: nova-tasks}

apiServer:
  replicas: 2
  serviceAccount: {name: nova-api-server}
  # What only the API servers may know.
  env:
    - {name: AIRFLOW__NOVA__STORE_URL, value: "postgresql://db.example.com/nova"}
    - {name: AIRFLOW__NOVA__VAULT_URL, value: "https://vault.example.com:8200"}
    - {name: AIRFLOW__NOVA__VAULT_ROLE, value: nova}
    - {name: AIRFLOW__NOVA__OIDC_ISSUER, value: "https://id.example.com"}
    - {name: AIRFLOW__NOVA__OIDC_CLIENT_ID, value: nova}
    - {name: AIRFLOW__NOVA__OIDC_CLI_CLIENT_ID, value: nova-cli}
    - {name: AIRFLOW__NOVA__OIDC_ADMIN_GROUP, value: nova-admins}
    - name: AIRFLOW__NOVA__STORE_CREDENTIAL
      valueFrom: {secretKeyRef: {name: nova-server, key: store-credential}}
    - name: AIRFLOW__NOVA__OIDC_CLIENT_SECRET
      valueFrom: {secretKeyRef: {name: nova-server, key: oidc-client-secret}}
    # In place of the tasks' key, which cannot write the objects.
    - name: AWS_ACCESS_KEY_ID
      valueFrom: {secretKeyRef: {name: nova-server, key: s3-key-id}}
    - name: AWS_SECRET_ACCESS_KEY
      valueFrom: {secretKeyRef: {name: nova-server, key: s3-secret-key}}
