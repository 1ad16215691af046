# A hub on one volume, with a rule about the whole fleet. docs/fleet.md says how clusters join it.
apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata:
  name: fleet
  namespace: monitoring
spec:
  hub:
    enabled: true
    memberDefaults:
      drop: ["apiserver_.*_bucket"]
  storage:
    volumeSize: 200Gi
  alerting:
    enabled: true
  grafana:
    enabled: true
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: fleet
  namespace: monitoring
  labels:
    narthex.dev/fleet: "true"
spec:
  groups:
    - name: fleet
      rules:
        - alert: HalfOfTheTargetsDown
          expr: avg by (cluster) (up{cluster!=""}) < 0.5
          for: 10m
