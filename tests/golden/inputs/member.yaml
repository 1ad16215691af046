apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata: {name: main, namespace: monitoring}
spec:
  upstream: {tokenSecret: invitation, proxyUrl: "http://proxy.example.com:3128", managed: true}
---
# As the controller stores it.
apiVersion: v1
kind: Secret
metadata:
  name: main-upstream
  namespace: monitoring
  labels:
    app.kubernetes.io/managed-by: narthex
    app.kubernetes.io/instance: main
    narthex.dev/namespace: monitoring
    narthex.dev/role: credentials
  annotations:
    narthex.dev/link-v1: >-
      {"url": "https://hub.example.com", "member": "east", "hasAuthority": false, "send": true, "mergesReplicas": false,
      "tokenSecret": "invitation", "isManaged": true, "hasLeft": false,
      "settings": {"keep": ["up", "node_.*"], "drop": ["node_scrape_.*"], "scrapeInterval": "1m"}}
stringData: {key: east.0123456789abcdef}
