# Three workloads of the cluster's namespace, scaled in three ways. See docs/autoscaling.md.
apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata:
  name: main
  namespace: monitoring
spec:
  autoscalers:
    # On CPU. This needs only metrics-server.
    - name: api
      target: {name: api}
      maxReplicas: 5
      cpuUtilization: 70
    # One replica for each 100 requests a second. Narthex deploys prometheus-adapter for it.
    - name: web
      target: {name: web}
      minReplicas: 2
      maxReplicas: 10
      query: sum(rate(http_requests_total{job="web"}[2m]))
      threshold: "100"
    # With KEDA, on another Prometheus.
    - name: workers
      type: keda
      target: {kind: StatefulSet, name: workers}
      maxReplicas: 20
      query: sum(queue_depth)
      threshold: "30"
      source:
        url: https://prometheus.example.com
        secret: prometheus-login
