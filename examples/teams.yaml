# One cluster for many teams. Each is held to limits and to its own namespace, and routes its own alerts.
apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata: {name: main, namespace: monitoring}
spec:
  monitors:
    scrapeClasses:
      - name: standard
        default: true
        fallbackScrapeProtocol: PrometheusText0.0.4
        relabelings:
          - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
    enforced:
      namespaceLabel: namespace
      ignoreNamespaceSelectors: true
      sampleLimit: 50000
      targetLimit: 200
      bodySizeLimit: 20MB
      minInterval: 15s
      # The platform's own monitors and rules look at every namespace.
      exemptions:
        - namespace: monitoring
  alerting:
    enabled: true
    alertmanagerConfigs: {enabled: true}
---
# Gets only the alerts that have the label namespace="shop".
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata: {name: routes, namespace: shop}
spec:
  route:
    receiver: hook
    groupBy: [alertname]
  receivers:
    - name: hook
      webhookConfigs:
        - url: http://alert-hook.shop.svc:8080/alerts
