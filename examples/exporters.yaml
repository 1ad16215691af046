# node-exporter, an exporter on every node, and one beside each storage pod. See docs/exporters.md.
# The namespace needs the label pod-security.kubernetes.io/enforce=privileged, for the host's network and paths.
apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata:
  name: main
  namespace: monitoring
spec:
  nodeExporter:
    enabled: true
  exporters:
    - name: sensors
      image: example.com/sensor-exporter:1
      port: 9255
      args: ["--listen=$(LISTEN_ADDRESS)"]
    - name: disk
      image: example.com/disk-exporter:1
      port: 9926
      followPods:
        matchLabels: {app: storage}
      args: ["--listen=$(LISTEN_ADDRESS)", "--sockets=/run/storage"]
      volumes:
        - name: sockets
          hostPath: {path: /run/storage}
      volumeMounts:
        - {name: sockets, mountPath: /run/storage}
      resources:
        requests: {cpu: 50m, memory: 64Mi}
      scrapeInterval: 10s
      relabelings:
        - {targetLabel: tier, replacement: storage}
