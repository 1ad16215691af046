# One Prometheus on a 10Gi volume, which loads every monitor and rule in the Kubernetes cluster.
apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata: {name: main, namespace: monitoring}
spec: {}
