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
---
apiVersion: v1
kind: Secret
metadata: {name: thanos-objstore, namespace: monitoring}
stringData: {objstore.yml: "{type: S3, config: {bucket: metrics, endpoint: s3.example.test}}"}
---
apiVersion: v1
kind: Secret
metadata: {name: platform-hook, namespace: monitoring}
stringData: {url: "https://hooks.example.test/platform"}
---
apiVersion: v1
kind: Secret
metadata: {name: etcd-client, namespace: monitoring}
stringData: {ca.crt: certificate}
---
apiVersion: v1
kind: Secret
metadata: {name: grafana-oidc, namespace: monitoring}
stringData: {OIDC_CLIENT_SECRET: example-secret}
---
# Without it, Grafana's password would be random.
apiVersion: v1
kind: Secret
metadata: {name: fleet-grafana-admin, namespace: monitoring}
stringData: {password: example-password}
