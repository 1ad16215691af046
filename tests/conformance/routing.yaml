# The platform's config, and teams' AlertmanagerConfigs. routing.json says where prometheus-operator sends alerts with them.
apiVersion: v1
kind: Secret
metadata: {name: routes, namespace: ops}
stringData:
  alertmanager.yaml: |
    global: {smtp_smarthost: "mail.test:25", smtp_from: alerts@example.test}
    route:
      receiver: fallback
      group_by: [alertname]
      routes:
      - {receiver: audit, matchers: ['audited = yes'], continue: true}
      - receiver: pager
        match: {severity: critical}
        routes: [{receiver: database, match_re: {service: "db-.*"}}]
    receivers:
    - {name: fallback, webhook_configs: [{url: "http://127.0.0.1:9/fallback"}]}
    - {name: audit}
    - {name: pager}
    - {name: database}
---
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata: {name: web, namespace: shop}
spec:
  route:
    receiver: chat
    groupBy: [job]
    groupWait: 10s
    routes:
    - receiver: phone
      matchers: [{name: severity, value: critical, matchType: "="}]
      continue: true
      muteTimeIntervals: [night]
    - receiver: mail
      matchers: [{name: tier, value: "gold|silver", regex: true}]
      routes: [{matchers: [{name: note, value: 'a "b", \c'}], receiver: phone}]
    - {receiver: mail, matchers: [{name: severity, value: "info|critical", matchType: "!~"}]}
  receivers:
  - {name: chat, webhookConfigs: [{url: "http://127.0.0.1:9/chat", sendResolved: false}]}
  - {name: phone}
  - {name: mail, emailConfigs: [{to: shop@example.test}]}
  inhibitRules:
  - {sourceMatch: [{name: severity, value: critical}], targetMatch: [{name: severity, value: warning}], equal: [job]}
  muteTimeIntervals:
  - {name: night, timeIntervals: [{times: [{startTime: "22:00", endTime: "24:00"}], weekdays: ["monday:friday"]}]}
---
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata: {name: tills, namespace: shop}
spec:
  route: {receiver: chat, matchers: [{name: service, value: till, matchType: "="}], continue: false}
  receivers: [{name: chat}]
---
# It asks for another namespace's alerts. Its own sorts before that one, once a slash follows both.
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata: {name: curious, namespace: shop-b}
spec:
  route: {receiver: chat, matchers: [{name: namespace, value: "shop.*", matchType: "=~"}]}
  receivers: [{name: chat}]
---
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata: {name: own, namespace: ops}
spec:
  route: {receiver: chat, matchers: [{name: severity, value: info, matchType: "!="}]}
  receivers: [{name: chat}]
---
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata: {name: routeless, namespace: shop}
spec:
  receivers: [{name: chat}]
  inhibitRules: [{sourceMatch: [{name: alertname, value: Closed}], targetMatch: [{name: service, value: till}]}]
