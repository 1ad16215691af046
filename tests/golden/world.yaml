# What the examples and the inputs expect to find in Kubernetes.
apiVersion: v1
kind: Secret
metadata: {name: s3-key, namespace: monitoring}
stringData: {secretAccessKey: example-key}
---
apiVersion: v1
kind: Secret
metadata: {name: routes, namespace: monitoring}
stringData:
  alertmanager.yaml: |
    route: {receiver: team}
    receivers: [{name: team}]
  team.tmpl: '{{ define "team" }}text{{ end }}'
---
apiVersion: v1
kind: Secret
metadata: {name: prometheus-login, namespace: monitoring}
stringData: {username: reader, password: example-password}
---
# Without it, Grafana's password would be random.
apiVersion: v1
kind: Secret
metadata: {name: main-grafana-admin, namespace: monitoring}
stringData: {password: example-password}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shop, namespace: monitoring, labels: {grafana_dashboard: "1"}}
data: {orders.json: '{"uid": "orders", "title": "Orders"}'}
---
apiVersion: v1
kind: Node
metadata: {name: node-1.example.test, labels: {kubernetes.io/hostname: node-1, pool: monitoring}}
---
apiVersion: v1
kind: Pod
metadata: {name: storage-0, namespace: monitoring, labels: {app: storage}}
spec:
  nodeName: node-1.example.test
  tolerations: [{key: storage, operator: Exists}]
