# What stays when Prometheus is switched off.
apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata: {name: main, namespace: monitoring}
spec:
  prometheus: {enabled: false, shards: 2}
  alerting: {enabled: true}
  grafana: {enabled: true}
  nodeExporter: {enabled: true}
  kubeStateMetrics: {enabled: true}
