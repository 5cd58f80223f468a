# The pod of one task. Helm fills in what stands in double braces.
# Unlike the chart's own template, it holds no key to Airflow's database, Nova's store, Vault or the cluster.
apiVersion: v1
kind: Pod
metadata:
  name: placeholder
  labels:
    tier: airflow
    component: worker
    release: '{{ .Release.Name }}'
  annotations:
    cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 50000
    fsGroup: 0
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: base
      image: '{{ .Values.images.airflow.repository }}:{{ .Values.images.airflow.tag }}'
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      # A pipeline's `workers.resources` replace these whole.
      resources:
        requests: {cpu: "1", memory: 2Gi}
        limits: {memory: 4Gi}
      env:
        - {name: NOVA_HOME, value: /opt/nova}
        # Else the image waits for a database that the pod cannot reach.
        - {name: CONNECTION_CHECK_MAX_COUNT, value: "0"}
      envFrom:
        - secretRef: {name: nova-tasks}
      volumeMounts:
        - {name: config, mountPath: /opt/airflow/airflow.cfg, subPath: airflow.cfg, readOnly: true}
        - {name: scratch, mountPath: /opt/nova}
  volumes:
    - name: config
      configMap: {name: '{{ include "airflow_config" . }}'}
    - name: scratch
      emptyDir: {}
