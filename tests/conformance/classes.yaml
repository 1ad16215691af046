# Scrape classes, and monitors that use them. classes.json has the targets that prometheus-operator made of them.
scrapeClasses:
- name: usual
  default: true
  attachMetadata: {node: true}
  relabelings:
  - {targetLabel: class, replacement: usual}
  - {sourceLabels: [job], targetLabel: job_before}
  - {sourceLabels: [__meta_kubernetes_node_label_kubernetes_io_os], targetLabel: os}
- name: gold
  relabelings:
  - {action: drop, sourceLabels: [__meta_kubernetes_pod_label_tier], regex: silver}
  - {sourceLabels: [__tmp_prometheus_job_name], targetLabel: pool}
  - {sourceLabels: [__meta_kubernetes_endpoint_port_name], targetLabel: port}
  - {targetLabel: class, replacement: gold}
  - {targetLabel: job, replacement: from-class}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: default-class, namespace: shop, labels: {set: classes}}
spec:
  selector: {matchLabels: {app: batch}}
  endpoints: [{port: stats, relabelings: [{sourceLabels: [class], targetLabel: class, replacement: "after-$1"}]}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: named-class, namespace: shop, labels: {set: classes}}
spec:
  scrapeClass: gold
  selector: {matchLabels: {app: web}}
  endpoints: [{port: stats}]
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: default-class, namespace: ops, labels: {set: classes}}
spec:
  attachMetadata: {node: false}
  selector: {matchLabels: {app: db}}
  podMetricsEndpoints: [{port: metrics}]
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: named-class, namespace: shop, labels: {set: classes}}
spec:
  scrapeClass: gold
  selector: {matchLabels: {app: web}}
  podMetricsEndpoints: [{port: metrics, relabelings: [{targetLabel: job, replacement: own}]}]
---
apiVersion: monitoring.coreos.com/v1
kind: Probe
metadata: {name: default-class, namespace: ops, labels: {set: classes}}
spec:
  jobName: uptime
  prober: {url: "127.0.0.1:9115"}
  targets: {staticConfig: {static: [shop.example.test], relabelingConfigs: [{sourceLabels: [class], targetLabel: seen}]}}
---
apiVersion: monitoring.coreos.com/v1
kind: Probe
metadata: {name: named-class, namespace: shop, labels: {set: classes}}
spec:
  scrapeClass: gold
  jobName: uptime
  prober: {url: "127.0.0.1:9115"}
  targets: {ingress: {selector: {matchLabels: {probe: "yes"}}}}
---
apiVersion: monitoring.coreos.com/v1alpha1
kind: ScrapeConfig
metadata: {name: default-class, namespace: ops, labels: {set: classes}}
spec:
  jobName: appliance
  staticConfigs: [{targets: ["127.0.0.1:9400"]}]
---
apiVersion: monitoring.coreos.com/v1alpha1
kind: ScrapeConfig
metadata: {name: named-class, namespace: ops, labels: {set: classes}}
spec:
  scrapeClass: gold
  jobName: appliance
  staticConfigs: [{targets: ["127.0.0.1:9401"]}]
