# Every component at once, with every setting that workloads share.
apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata: {name: main, namespace: monitoring}
spec:
  mode: HighlyAvailable
  imagePullSecrets: [registry]
  storage:
    backend: s3
    retentionPeriod: 7d
    storageClass: fast
    credentialsSecret: s3-key
    s3: {endpoint: s3.example.test, bucketName: metrics, accessKeyID: my-key-id}
  prometheus:
    version: 3.6.0
    shards: 2
    scrapeInterval: 15s
    externalLabels: {region: eu, price: $5}
    additionalScrapeConfigsSecret: hand-written
    remoteWrite:
      - url: https://store.example.test/write
        basicAuth:
          username: {name: prometheus-login, key: username}
          password: {name: prometheus-login, key: password}
    resources: {requests: {memory: 1Gi}}
    nodeSelector: {pool: monitoring}
    tolerations: [{key: prometheus, operator: Exists}]
    priorityClassName: high
    labels: {of: prometheus}
    annotations: {of: prometheus}
  monitors:
    mergeJobs: true
    scrapeClasses: [{name: mesh, default: true, relabelings: [{targetLabel: mesh, replacement: "on"}]}]
    enforced:
      sampleLimit: 50000
      targetLimit: 500
      labelLimit: 40
      labelNameLengthLimit: 100
      labelValueLengthLimit: 1000
      keepDroppedTargets: 10
      bodySizeLimit: 10MB
      minInterval: 15s
      overrideHonorLabels: true
      overrideHonorTimestamps: true
      ignoreNamespaceSelectors: true
      namespaceLabel: namespace
      exemptions: [{namespace: monitoring, kind: PrometheusRule, name: platform}]
  alerting:
    enabled: true
    version: 0.30.0
    retention: 10d
    alertmanagerConfigs: {enabled: true, matcherStrategy: None, skipDefaultReceiver: true}
    alertmanagers: [{namespace: other, name: alertmanager, port: web, scheme: https, pathPrefix: /am}]
    resources: {requests: {memory: 2Gi}}
    nodeSelector: {kubernetes.io/os: other}
    tolerations: [{key: alerting, operator: Exists}]
    priorityClassName: high
    labels: {of: alerting}
    annotations: {of: alerting}
  thanos:
    version: 0.41.0
    resources: {requests: {memory: 3Gi}}
    nodeSelector: {pool: monitoring}
    tolerations: [{key: thanos, operator: Exists}]
    priorityClassName: high
    labels: {of: thanos}
    annotations: {of: thanos}
  grafana:
    enabled: true
    version: v12.0.0
    hostname: grafana.example.test
    ingressClassName: edge
    resources: {requests: {memory: 4Gi}}
    nodeSelector: {pool: monitoring}
    tolerations: [{key: grafana, operator: Exists}]
    priorityClassName: high
    labels: {of: grafana}
    annotations: {of: grafana}
  nodeExporter:
    enabled: true
    version: 1.9.0
    port: 9101
    resources: {requests: {memory: 5Gi}}
    nodeSelector: {pool: monitoring}
    tolerations: [{key: node-exporter, operator: Exists}]
    priorityClassName: high
    labels: {of: node-exporter}
    annotations: {of: node-exporter}
  kubeStateMetrics:
    enabled: true
    version: 2.15.0
    resources: {requests: {memory: 6Gi}}
    nodeSelector: {pool: monitoring}
    tolerations: [{key: kube-state-metrics, operator: Exists}]
    priorityClassName: high
    labels: {of: kube-state-metrics}
    annotations: {of: kube-state-metrics}
  exporters:
    - name: disk
      image: example.com/disk-exporter:1
      port: 9926
      path: /disk
      followPods: {matchLabels: {app: storage}}
      hostNetwork: true
      shareProcessNamespace: true
      serviceAccountName: disk
      terminationGracePeriodSeconds: 5
      securityContext: {runAsUser: 0}
      env: [{name: POD_IP, value: mine}]
      initContainers: [{name: prepare, image: example.com/prepare:1}]
      sidecars: [{name: proxy, image: example.com/proxy:1}]
      resources: {requests: {memory: 7Gi}}
      nodeSelector: {pool: monitoring}
      tolerations: [{key: zone, operator: Exists}, {key: storage, operator: Exists}]
      priorityClassName: high
      labels: {of: disk}
      annotations: {of: disk}
    - {name: sensors, image: example.com/sensor-exporter:1, port: 9255, path: /sensors}
  autoscalers:
    - {name: query, target: {name: main-thanos-query}, query: sum(up), threshold: "10"}
---
apiVersion: v1
kind: Secret
metadata: {name: hand-written, namespace: monitoring}
stringData:
  a.yaml: '[{job_name: a, static_configs: [{targets: ["a.example.test:80"]}]}]'
  b.yaml: '[{job_name: b, static_configs: [{targets: ["b.example.test:80"]}]}]'
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: totals, namespace: shop}
spec:
  groups: [{name: totals, rules: [{record: "job:up:sum", expr: sum by (job) (up)}]}]
---
apiVersion: monitoring.coreos.com/v1
kind: Probe
metadata: {name: front, namespace: shop}
spec:
  prober: {url: "prober.example.test:9115"}
  targets: {staticConfig: {static: [shop.example.test]}}
