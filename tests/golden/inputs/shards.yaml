# Thanos without a bucket, and nothing built in.
apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata: {name: edge, namespace: other}
spec:
  storage: {filesystem: {directory: /samples}}
  prometheus:
    shards: 2
    scrape: {prometheus: false, apiServer: false, kubelet: false, cadvisor: false, narthex: false}
  monitors: {selectors: []}
  alerting: {defaultAlerts: {enabled: false}}
