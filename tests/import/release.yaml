# A Helm release "obs" in the manner of kube-prometheus-stack, with a team's objects beside it. Each secret is hunter2.
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata:
  name: obs-prometheus
  namespace: watch
  labels: {app.kubernetes.io/instance: obs, app.kubernetes.io/managed-by: Helm, release: obs}
spec:
  version: v3.5.3
  replicas: 3
  shards: 2
  retention: 336h
  retentionSize: 40GB
  scrapeInterval: 1m
  logLevel: info
  serviceAccountName: obs-prometheus
  externalUrl: https://watch.example.test/prometheus
  routePrefix: /prometheus
  externalLabels: {region: north}
  enforcedNamespaceLabel: namespace
  excludedFromEnforcement: [{group: monitoring.coreos.com, resource: prometheusrules, namespace: watch, name: obs-rules}]
  serviceMonitorSelector: {matchLabels: {release: obs}}
  serviceMonitorNamespaceSelector: {}
  podMonitorSelector: {matchLabels: {release: obs}}
  podMonitorNamespaceSelector: {}
  ruleSelector: {}
  secrets: [certificates]
  remoteWrite: [{url: "https://store.example.test/push", bearerToken: hunter2}]
  additionalAlertRelabelConfigs: {name: obs-relabel, key: rules.yaml}
  alerting:
    alertmanagers:
      - {name: obs-alertmanager, port: http-web}
      - {name: central, namespace: paging, port: web}
  thanos: {objectStorageConfig: {name: obs-bucket, key: bucket.yaml}}
  storage:
    volumeClaimTemplate:
      metadata: {name: tsdb}
      spec: {storageClassName: fast, resources: {requests: {storage: 50Gi}}}
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
  securityContext: {runAsUser: 1000, fsGroup: 2000, runAsNonRoot: true}
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {prometheus: obs-prometheus}}}
  containers:
    - {name: config-reloader, resources: {limits: {memory: 50Mi}}}
    - name: backup
      image: registry.example.test/backup:1
      args: [--every=1h, --api-token=hunter2]
      volumeMounts: [{name: tsdb, mountPath: /source}, {name: config-out, mountPath: /config}]
---
apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata: {name: obs-alertmanager, namespace: watch, labels: {app.kubernetes.io/instance: obs, app.kubernetes.io/managed-by: Helm, release: obs}}
spec:
  replicas: 2
  retention: 120h
  portName: http-web
  storage: {volumeClaimTemplate: {spec: {storageClassName: fast, resources: {requests: {storage: 1Gi}}}}}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ServiceAccount
    metadata: {name: obs-prometheus, namespace: watch, labels: &release {app.kubernetes.io/instance: obs, app.kubernetes.io/managed-by: Helm, release: obs}, annotations: {example.test/role: metrics}}
  - apiVersion: v1
    kind: Secret
    metadata: {name: alertmanager-obs-alertmanager, namespace: watch, labels: *release}
    stringData: {alertmanager.yaml: "{route: {receiver: a}, receivers: [{name: a, pagerduty_configs: [{routing_key: hunter2}]}]}"}
  - apiVersion: v1
    kind: Secret
    metadata: {name: obs-relabel, namespace: watch, labels: *release}
    stringData: {rules.yaml: "- {source_labels: [team], target_label: owner}"}
  - apiVersion: v1
    kind: Service
    metadata: {name: obs-prometheus, namespace: watch, labels: {<<: *release, serves: prometheus}}
    spec: {selector: {prometheus: obs-prometheus}, ports: [{name: web, port: 9090}, {name: proxy, port: 80, targetPort: 4180}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: obs-alertmanager, namespace: watch, labels: *release}
    spec: {selector: {alertmanager: obs-alertmanager}, ports: [{name: http-web, port: 9093}]}
  - apiVersion: v1
    kind: Service
    metadata: {name: obs-etcd, namespace: kube-system, labels: {<<: *release, jobLabel: kube-etcd}}
    spec: {ports: [{name: metrics, port: 2379}]}
  - apiVersion: v1
    kind: Endpoints
    metadata: {name: obs-etcd, namespace: kube-system, labels: *release}
    subsets: [{addresses: [{ip: 192.0.2.1}]}]
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: obs-alertmanager, namespace: watch, labels: *release}
    spec:
      ingressClassName: inside
      tls: [{hosts: [alerts.example.test], secretName: alerts-tls}]
      rules: [{host: alerts.example.test, http: {paths: [{path: /, backend: {service: {name: obs-alertmanager, port: {number: 9093}}}}]}}]
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: obs-guarded, namespace: watch, labels: *release}
    spec:
      rules: [{host: watch.example.test, http: {paths: [{path: /, backend: {service: {name: obs-prometheus, port: {name: proxy}}}}]}}]
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: obs-nodes, namespace: watch, labels: *release}
    spec:
      template:
        spec:
          containers:
            - name: node-exporter
              image: quay.io/prometheus/node-exporter:v1.9.0
              args: [--path.rootfs=/host/root, "--web.listen-address=:9100", --no-collector.hwmon, --collector.textfile.directory, /host/text]
              volumeMounts: [{name: root, mountPath: /host/root}, {name: text, mountPath: /host/text}]
          volumes: [{name: root, hostPath: {path: /}}, {name: text, hostPath: {path: /var/lib/text}}]
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: obs-grafana, namespace: watch, labels: *release}
    spec:
      selector: {matchLabels: {app: grafana}}
      template:
        spec:
          containers:
            - name: grafana
              image: grafana/grafana:12.0.0
              env: [{name: GF_INSTALL_PLUGINS, value: "clock 2.1.0"}, {name: GF_SMTP_PASSWORD, value: hunter2}]
              volumeMounts: [{name: ini, mountPath: /etc/grafana/grafana.ini}, {name: state, mountPath: /var/lib/grafana}]
          initContainers:
            - {name: seed, image: registry.example.test/seed:1, volumeMounts: [{name: state, mountPath: /to}, {name: config, mountPath: /from}]}
          volumes: [{name: config, emptyDir: {}}, {name: ini, configMap: {name: obs-grafana}}, {name: state, persistentVolumeClaim: {claimName: obs-grafana}}]
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: obs-grafana, namespace: watch, labels: *release}
    data: {grafana.ini: "[auth.github]\nenabled = true\nclient_secret = hunter2\n[paths]\ndata = /var/lib/grafana\n"}
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: obs-board, namespace: watch, labels: {<<: *release, grafana_dashboard: "1"}}
    data: {board.json: '{"panels": [{"expr": "up{job=\"obs-prometheus\"}"}]}'}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: compactor, namespace: watch}
    spec:
      template:
        spec:
          containers: [{name: thanos, args: [compact, --retention.resolution-raw=90d]}]
          volumes: [{name: bucket, secret: {secretName: obs-bucket}}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitorList
items:
  - metadata: {name: obs-prometheus, namespace: watch, labels: &release {app.kubernetes.io/instance: obs, app.kubernetes.io/managed-by: Helm, release: obs}}
    spec: {selector: {matchLabels: {serves: prometheus}}, endpoints: [{port: web}, {port: reloader-web}]}
  - metadata: {name: obs-kubelet, namespace: watch, labels: *release}
    spec:
      selector: {matchLabels: {k8s-app: kubelet}}
      endpoints:
        - {port: https-metrics}
        - {port: https-metrics, path: /metrics/probes, metricRelabelings: [{action: labeldrop, regex: pod_uid}]}
  - metadata: {name: obs-etcd, namespace: watch, labels: *release}
    spec:
      jobLabel: jobLabel
      namespaceSelector: {matchNames: [kube-system]}
      selector: {matchLabels: {jobLabel: kube-etcd}}
      endpoints: [{port: metrics}]
  - metadata: {name: obs-apiserver, namespace: watch, labels: *release}
    spec: {namespaceSelector: {matchNames: [default]}, selector: {matchLabels: {component: apiserver}}, endpoints: [{port: https}]}
  - metadata: {name: tills, namespace: shop, labels: {release: obs}}
    spec: {selector: {}, endpoints: [{port: web, bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}]}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: obs-proxies, namespace: watch, labels: {app.kubernetes.io/instance: obs, app.kubernetes.io/managed-by: Helm, release: obs}}
spec: {selector: {matchLabels: {app: proxy}}, podMetricsEndpoints: [{port: metrics, params: {token: [hunter2]}}]}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: obs-rules, namespace: watch, labels: {app.kubernetes.io/instance: obs, app.kubernetes.io/managed-by: Helm, release: obs, team: platform}}
spec:
  groups:
    - name: stack
      rules:
        - {alert: ReloadFailed, expr: 'prometheus_config_last_reload_successful{job="obs-prometheus"} == 0'}
        - {alert: OperatorBusy, expr: 'prometheus_operator_ready{job="obs-operator"} == 0'}
