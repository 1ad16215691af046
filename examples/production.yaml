# A production cluster, as a team that comes from kube-prometheus-stack would set it up.
# It expects these Secrets in its namespace:
#   thanos-objstore  objstore.yml, the bucket file of Thanos
#   routes           alertmanager.yaml. Route the alert Watchdog to a service that notices when it stops
#   platform-hook    url, which the routes read as url_file: /etc/alertmanager/secrets/platform-hook/url
#   etcd-client      certificates that hand-written jobs read from /etc/prometheus/secrets/etcd-client
#   grafana-oidc     OIDC_CLIENT_SECRET
apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata: {name: main, namespace: monitoring}
spec:
  # Two Prometheus replicas and three of Alertmanager, with disruption budgets.
  mode: HighlyAvailable
  recommended: true
  storage:
    objstoreSecret: {name: thanos-objstore, key: objstore.yml}
    retentionPeriod: 1y
    storageClass: local
    volumeSize: 100Gi

  prometheus:
    retention: 2d
    retentionSize: 80GB
    scrapeInterval: 30s
    scrapeTimeout: 20s
    evaluationInterval: 1m
    externalLabels: {cluster: eu1}
    externalUrl: https://prom.example.test
    # An Ingress adds no authentication. With the next two settings, whoever reaches it can delete and write series.
    ingress: {enabled: true, className: internal}
    enableAdminAPI: true
    enableRemoteWriteReceiver: true
    enableFeatures: [exemplar-storage]
    query: {maxSamples: 20000000, timeout: 1m}
    outOfOrderTimeWindow: 10m
    alertRelabelings:
      - {action: labeldrop, regex: pod_template_hash}
    scrape:
      kubeProxy: {endpoints: [192.0.2.1]}
      scheduler: {endpoints: [192.0.2.1]}
      controllerManager: {endpoints: [192.0.2.1]}
      etcd: {endpoints: [192.0.2.1], port: 2381}
    secrets: [etcd-client]
    serviceAccountAnnotations:
      eks.amazonaws.com/role-arn: arn:aws:iam::111111111111:role/thanos
    priorityClassName: system-cluster-critical
    resources:
      requests: {cpu: 100m, memory: 512Mi}
      limits: {memory: 2Gi}
    podTemplate:
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: prometheus}
        topologySpreadConstraints:
          - maxSkew: 1
            topologyKey: topology.kubernetes.io/zone
            whenUnsatisfiable: DoNotSchedule
            labelSelector:
              matchLabels: {app.kubernetes.io/name: prometheus}

  thanos:
    serviceAccountAnnotations:
      eks.amazonaws.com/role-arn: arn:aws:iam::111111111111:role/thanos
    query:
      grpcHostname: thanos-eu1.example.test
      grpcIngress: {enabled: true, className: internal}
    store: {volumeSize: 10Gi}
    compactor:
      volumeSize: 100Gi
      retention: {raw: 30d, fiveMinutes: 180d}

  alerting:
    enabled: true
    configSecret: routes
    secrets: [platform-hook]
    externalUrl: https://alerts.example.test
    ingress:
      enabled: true
      className: internal
      annotations: {cert-manager.io/cluster-issuer: corp}
      tlsSecret: alerts-tls
    volumeSize: 2Gi
    resources:
      requests: {cpu: 20m, memory: 64Mi}
      limits: {memory: 256Mi}
    podTemplate:
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app.kubernetes.io/name: alertmanager}
    defaultAlerts:
      labels: {team: platform}
      disabled: [ContainerThrottled]
      overrides:
        ApiServerSlow: {threshold: 4, for: 30m, severity: info}

  grafana:
    enabled: true
    externalUrl: https://grafana.example.test
    ingress:
      enabled: true
      className: internal
      annotations: {cert-manager.io/cluster-issuer: corp}
      tlsSecret: grafana-tls
    volumeSize: 10Gi
    envFromSecret: grafana-oidc
    plugins: [grafana-polystat-panel]
    settings:
      auth.generic_oauth:
        enabled: true
        client_id: grafana
        client_secret: $__env{OIDC_CLIENT_SECRET}
        auth_url: https://sso.example.test/auth
        token_url: https://sso.example.test/token
    dataSources:
      - {name: Loki, type: loki, url: "http://loki.logging:3100"}
    dashboards:
      namespaceSelector: {}
      folderAnnotation: grafana_folder

  kubeStateMetrics:
    enabled: true
    metricLabelsAllowlist:
      - pods=[team,app]
      - namespaces=[team]
      - nodes=[topology.kubernetes.io/zone]

  nodeExporter:
    enabled: true
    collectors: {enabled: [systemd]}
    extraArgs: [--collector.textfile.directory=/host/textfile]
