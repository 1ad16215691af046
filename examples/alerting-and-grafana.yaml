# Alerts and dashboards. Create the Secret from your Alertmanager config:
#   kubectl -n monitoring create secret generic routes --from-file=alertmanager.yaml
apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata: {name: main, namespace: monitoring}
spec:
  storage: {retentionPeriod: 30d}
  alerting:
    enabled: true
    configSecret: routes
    defaultAlerts:
      disabled: [NodeMemoryLow]
  grafana:
    enabled: true
    hostname: grafana.example.test
    tlsSecret: grafana-tls
  kubeStateMetrics: {enabled: true}
