# Written by scripts/generate.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    narthex.dev/schema-revision: "2"
  labels:
    app.kubernetes.io/part-of: narthex
  name: monitoringclusters.narthex.dev
spec:
  group: narthex.dev
  names:
    kind: MonitoringCluster
    plural: monitoringclusters
    shortNames:
    - mcl
    singular: monitoringcluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.state"
      name: State
      type: string
    - jsonPath: ".status.version"
      name: Version
      type: string
    - jsonPath: ".status.conditions[?(@.type==\"Ready\")].message"
      name: Message
      type: string
    - jsonPath: ".metadata.creationTimestamp"
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: "A Prometheus monitoring stack that Narthex runs."
        properties:
          spec:
            description: "The monitoring stack to run. An empty spec gives one Prometheus on a volume."
            properties:
              alerting:
                properties:
                  alertmanagers:
                    description: "Existing Alertmanagers that also receive alerts."
                    items:
                      properties:
                        name:
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: "must be a name of up to 63 lower-case letters, digits and '-', with a letter or digit at both ends"
                            rule: "self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$')"
                        namespace:
                          description: "Default: the cluster's namespace."
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: "must be a name of up to 63 lower-case letters, digits and '-', with a letter or digit at both ends"
                            rule: "self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$')"
                        pathPrefix:
                          type: string
                        port:
                          description: "The name of the Service's port."
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: "must be a name of up to 63 lower-case letters, digits and '-', with a letter or digit at both ends"
                            rule: "self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$')"
                        scheme:
                          description: "http (default) or https."
                          type: string
                      type: object
                    maxItems: 256
                    type: array
                  annotations:
                    additionalProperties:
                      type: string
                    description: "Extra annotations of the pods."
                    type: object
                  configSecret:
                    description: "A Secret with the key alertmanager.yaml. Its other keys are placed beside that file."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  defaultAlerts:
                    description: "Narthex's own alerts for the stack and the cluster."
                    properties:
                      disabled:
                        description: "Names of alerts to leave out."
                        items:
                          type: string
                        type: array
                      enabled:
                        description: "Default true."
                        type: boolean
                    type: object
                  enabled:
                    description: "Runs a managed Alertmanager. Default false."
                    type: boolean
                  labels:
                    additionalProperties:
                      type: string
                    description: "Extra labels of the pods."
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  priorityClassName:
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  resources:
                    description: "Requests and limits of the main container."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                      requests:
                        additionalProperties:
                          pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  retention:
                    description: "How long Alertmanager keeps silences and its notification log. Default 120h."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                      rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                  tolerations:
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  version:
                    description: "Replaces the image's tag."
                    type: string
                type: object
              autoscalers:
                items:
                  properties:
                    cpuUtilization:
                      description: "The average CPU use to hold, in percent of the pods' requests. Default 80 when there is no query."
                      minimum: 0
                      type: integer
                    maxReplicas:
                      description: "Default 2."
                      minimum: 0
                      type: integer
                    minReplicas:
                      description: "Default 1."
                      minimum: 0
                      type: integer
                    name:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a name of up to 63 lower-case letters, digits and '-', with a letter or digit at both ends"
                        rule: "self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$')"
                    query:
                      description: "PromQL that gives one number: the load of the whole workload."
                      type: string
                    source:
                      description: "Another Prometheus to ask, in place of the cluster's own."
                      properties:
                        secret:
                          description: "A Secret with the keys token and ca.crt, or username and password."
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                            rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                        url:
                          type: string
                      type: object
                    target:
                      description: "A workload in the cluster's namespace."
                      properties:
                        kind:
                          description: "Deployment (default) or StatefulSet."
                          type: string
                        name:
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                            rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                      type: object
                    threshold:
                      description: "The share of the query's result that one replica should carry."
                      type: string
                    type:
                      description: "hpav2 (default) or keda."
                      enum:
                      - hpav2
                      - keda
                      type: string
                  type: object
                maxItems: 256
                type: array
              exporters:
                items:
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: "Extra annotations of the pods."
                      type: object
                    args:
                      items:
                        type: string
                      type: array
                    command:
                      items:
                        type: string
                      type: array
                    enabled:
                      description: "Default true."
                      type: boolean
                    env:
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    followPods:
                      description: "Runs the exporter only on nodes with a matching pod of the cluster's namespace."
                      properties:
                        matchExpressions:
                          description: "Further requirements on labels."
                          items:
                            properties:
                              key:
                                description: "The label's key."
                                type: string
                              operator:
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: "The values for In and NotIn."
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: "Labels that must have exactly these values."
                          type: object
                      type: object
                    hostNetwork:
                      type: boolean
                    image:
                      type: string
                    imagePullPolicy:
                      type: string
                    initContainers:
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    labels:
                      additionalProperties:
                        type: string
                      description: "Extra labels of the pods."
                      type: object
                    metricRelabelings:
                      description: "Metric relabelings, as in a ServiceMonitor."
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    name:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a name of up to 63 lower-case letters, digits and '-', with a letter or digit at both ends"
                        rule: "self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$')"
                    nodeSelector:
                      additionalProperties:
                        type: string
                      type: object
                    path:
                      description: "Default /metrics."
                      type: string
                    port:
                      description: "The port that serves metrics."
                      minimum: 0
                      type: integer
                    priorityClassName:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                        rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                    relabelings:
                      description: "Target relabelings, as in a ServiceMonitor."
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    resources:
                      description: "Requests and limits of the main container."
                      properties:
                        limits:
                          additionalProperties:
                            pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                            x-kubernetes-preserve-unknown-fields: true
                          type: object
                        requests:
                          additionalProperties:
                            pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                            x-kubernetes-preserve-unknown-fields: true
                          type: object
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    scrapeInterval:
                      description: "Default: prometheus.scrapeInterval."
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                        rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                    securityContext:
                      description: "The exporter container's security context. The default meets the restricted Pod Security level."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    serviceAccountName:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                        rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                    shareProcessNamespace:
                      type: boolean
                    sidecars:
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    terminationGracePeriodSeconds:
                      minimum: 0
                      type: integer
                    tolerations:
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    volumeMounts:
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    volumes:
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  type: object
                maxItems: 256
                type: array
              grafana:
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: "Extra annotations of the pods."
                    type: object
                  enabled:
                    description: "Default false."
                    type: boolean
                  hostname:
                    description: "The host of Grafana's root URL and Ingress. Without it there is no Ingress."
                    type: string
                  ingressClassName:
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  labels:
                    additionalProperties:
                      type: string
                    description: "Extra labels of the pods."
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  priorityClassName:
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  resources:
                    description: "Requests and limits of the main container."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                      requests:
                        additionalProperties:
                          pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  tlsSecret:
                    description: "A TLS Secret for the Ingress. With it the root URL is https."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  tolerations:
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  version:
                    description: "Replaces the image's tag."
                    type: string
                type: object
              imagePullSecrets:
                description: "Names of Secrets with which every pod pulls its images."
                items:
                  maxLength: 253
                  type: string
                  x-kubernetes-validations:
                  - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                    rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                maxItems: 256
                type: array
              kubeStateMetrics:
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: "Extra annotations of the pods."
                    type: object
                  enabled:
                    description: "Default false."
                    type: boolean
                  labels:
                    additionalProperties:
                      type: string
                    description: "Extra labels of the pods."
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  priorityClassName:
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  resources:
                    description: "Requests and limits of the main container."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                      requests:
                        additionalProperties:
                          pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  tolerations:
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  version:
                    description: "Replaces the image's tag."
                    type: string
                type: object
              mode:
                description: "AllInOne (default) runs one replica of everything, HighlyAvailable several."
                enum:
                - AllInOne
                - HighlyAvailable
                type: string
              monitors:
                description: "Which ServiceMonitors, PodMonitors, Probes, ScrapeConfigs and PrometheusRules are loaded."
                properties:
                  fileAccessNamespaces:
                    description: "Namespaces, besides the cluster's own, whose monitors may name files in the Prometheus pod."
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a name of up to 63 lower-case letters, digits and '-', with a letter or digit at both ends"
                        rule: "self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$')"
                    maxItems: 256
                    type: array
                  namespaceSelector:
                    description: "Matches the labels of the object's namespace. The default is every namespace."
                    properties:
                      matchExpressions:
                        description: "Further requirements on labels."
                        items:
                          properties:
                            key:
                              description: "The label's key."
                              type: string
                            operator:
                              enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                              type: string
                            values:
                              description: "The values for In and NotIn."
                              items:
                                type: string
                              type: array
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: "Labels that must have exactly these values."
                        type: object
                    type: object
                  selectors:
                    description: "An object is loaded when any selector matches its labels. The default is everything; [] selects nothing."
                    items:
                      description: "Selects the objects whose labels meet every requirement. An empty selector selects everything."
                      properties:
                        matchExpressions:
                          description: "Further requirements on labels."
                          items:
                            properties:
                              key:
                                description: "The label's key."
                                type: string
                              operator:
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: "The values for In and NotIn."
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: "Labels that must have exactly these values."
                          type: object
                      type: object
                    type: array
                type: object
              nodeExporter:
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: "Extra annotations of the pods."
                    type: object
                  enabled:
                    description: "Default false."
                    type: boolean
                  labels:
                    additionalProperties:
                      type: string
                    description: "Extra labels of the pods."
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  port:
                    description: "The port on each node. Default 9100."
                    minimum: 0
                    type: integer
                  priorityClassName:
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  resources:
                    description: "Requests and limits of the main container."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                      requests:
                        additionalProperties:
                          pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  tolerations:
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  version:
                    description: "Replaces the image's tag."
                    type: string
                type: object
              prometheus:
                properties:
                  additionalScrapeConfigsSecret:
                    description: "A Secret whose every key holds hand-written scrape configs."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  annotations:
                    additionalProperties:
                      type: string
                    description: "Extra annotations of the pods."
                    type: object
                  enabled:
                    description: "Default true. Off withdraws Prometheus and keeps its volumes."
                    type: boolean
                  externalLabels:
                    additionalProperties:
                      type: string
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: "Extra labels of the pods."
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  priorityClassName:
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  remoteWrite:
                    description: "Entries in the shape of prometheus-operator's RemoteWriteSpec."
                    items:
                      properties:
                        remoteTimeout:
                          pattern: "^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$"
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  resources:
                    description: "Requests and limits of the main container."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                      requests:
                        additionalProperties:
                          pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  scrape:
                    description: "The built-in scrape jobs. All are on by default."
                    properties:
                      apiServer:
                        type: boolean
                      cadvisor:
                        type: boolean
                      kubelet:
                        type: boolean
                      narthex:
                        description: "Narthex itself, when it runs in the cluster."
                        type: boolean
                      prometheus:
                        type: boolean
                    type: object
                  scrapeInterval:
                    description: "The default interval of scrapes and of rule evaluation. Default 30s."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                      rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                  shards:
                    description: "Targets are split by hash over this many Prometheus groups. Default 1."
                    minimum: 0
                    type: integer
                  tolerations:
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  version:
                    description: "Replaces the image's tag."
                    type: string
                type: object
              storage:
                properties:
                  azure:
                    properties:
                      containerName:
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be the bare name, such as metrics, without a scheme, a folder or a space"
                          rule: "self.matches('^([^/[:space:]]+)?$')"
                      endpoint:
                        description: "A DNS suffix. Default blob.core.windows.net."
                        type: string
                      http:
                        description: "The bucket client's settings. Zero or absent means Thanos's default."
                        properties:
                          expectContinueTimeout:
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          idleConnTimeout:
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          insecureSkipVerify:
                            type: boolean
                          maxConnsPerHost:
                            type: integer
                          maxIdleConns:
                            type: integer
                          maxIdleConnsPerHost:
                            type: integer
                          responseHeaderTimeout:
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          tlsHandshakeTimeout:
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                        type: object
                      maxRetries:
                        type: integer
                      msiResource:
                        description: "For the API only. Use credentialsSecret."
                        type: string
                      storageAccountKey:
                        description: "For the API only. Use credentialsSecret."
                        type: string
                      storageAccountName:
                        type: string
                      userAssignedID:
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: "storageAccountKey is a secret: put it in a Secret under that key, and name it in storage.credentialsSecret"
                      rule: "!has(self.storageAccountKey)"
                    - message: "msiResource is a secret: put it in a Secret under that key, and name it in storage.credentialsSecret"
                      rule: "!has(self.msiResource)"
                  backend:
                    description: "Default filesystem. The others upload to a bucket through Thanos."
                    enum:
                    - filesystem
                    - s3
                    - gcs
                    - azure
                    - swift
                    type: string
                  credentialsSecret:
                    description: "A Secret whose keys are the backend's secret fields. The API writes one itself."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  filesystem:
                    properties:
                      directory:
                        description: "Where the volume is mounted. Default /data."
                        type: string
                    type: object
                  gcs:
                    properties:
                      bucketName:
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be the bare name, such as metrics, without a scheme, a folder or a space"
                          rule: "self.matches('^([^/[:space:]]+)?$')"
                      serviceAccount:
                        description: "For the API only. Use credentialsSecret."
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: "serviceAccount is a secret: put it in a Secret under that key, and name it in storage.credentialsSecret"
                      rule: "!has(self.serviceAccount)"
                  retentionPeriod:
                    description: "At least 2h. Zero or absent means no time limit."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                      rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                  s3:
                    properties:
                      accessKeyID:
                        type: string
                      bucketName:
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be the bare name, such as metrics, without a scheme, a folder or a space"
                          rule: "self.matches('^([^/[:space:]]+)?$')"
                      endpoint:
                        description: "A host with an optional port, and no scheme."
                        type: string
                      http:
                        description: "The bucket client's settings. Zero or absent means Thanos's default."
                        properties:
                          expectContinueTimeout:
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          idleConnTimeout:
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          insecureSkipVerify:
                            type: boolean
                          maxConnsPerHost:
                            type: integer
                          maxIdleConns:
                            type: integer
                          maxIdleConnsPerHost:
                            type: integer
                          responseHeaderTimeout:
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          tlsHandshakeTimeout:
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                        type: object
                      insecure:
                        description: "Plain HTTP."
                        type: boolean
                      region:
                        type: string
                      secretAccessKey:
                        description: "For the API only. Use credentialsSecret."
                        type: string
                      signatureVersion:
                        description: "v4 (default) or v2."
                        type: string
                      sse:
                        description: "Server-side encryption."
                        properties:
                          kmsEncryptionContext:
                            description: "For the API only. Use credentialsSecret."
                            type: string
                          kmsKeyID:
                            type: string
                          type:
                            description: "SSE-KMS or SSE-S3."
                            type: string
                        type: object
                        x-kubernetes-validations:
                        - message: "kmsEncryptionContext is a secret: put it in a Secret under that key, and name it in storage.credentialsSecret"
                          rule: "!has(self.kmsEncryptionContext)"
                    type: object
                    x-kubernetes-validations:
                    - message: "secretAccessKey is a secret: put it in a Secret under that key, and name it in storage.credentialsSecret"
                      rule: "!has(self.secretAccessKey)"
                  storageClass:
                    description: "Default: the cluster's default StorageClass."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  swift:
                    properties:
                      authURL:
                        type: string
                      authVersion:
                        description: "0 detects the version."
                        type: integer
                      connectTimeout:
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                          rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                      containerName:
                        type: string
                      domainID:
                        type: string
                      domainName:
                        type: string
                      maxRetries:
                        type: integer
                      password:
                        description: "For the API only. Use credentialsSecret."
                        type: string
                      projectDomainID:
                        type: string
                      projectDomainName:
                        type: string
                      projectID:
                        type: string
                      projectName:
                        type: string
                      regionName:
                        type: string
                      requestTimeout:
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                          rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                      userDomainID:
                        type: string
                      userDomainName:
                        type: string
                      userID:
                        type: string
                      username:
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: "password is a secret: put it in a Secret under that key, and name it in storage.credentialsSecret"
                      rule: "!has(self.password)"
                  volumeSize:
                    description: "The size of each Prometheus volume. It can grow but not shrink. Default 10Gi."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a Kubernetes quantity, such as 20Gi"
                      rule: "self.matches('^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$')"
                type: object
              suspend:
                description: "Pauses reconciling. What runs keeps running."
                type: boolean
              thanos:
                description: "Settings of the Thanos components, which run with object storage or more than one shard."
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: "Extra annotations of the pods."
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: "Extra labels of the pods."
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  priorityClassName:
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  resources:
                    description: "Requests and limits of the main container."
                    properties:
                      limits:
                        additionalProperties:
                          pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                      requests:
                        additionalProperties:
                          pattern: "^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$"
                          x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  tolerations:
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  version:
                    description: "Replaces the image's tag."
                    type: string
                type: object
            type: object
          status:
            properties:
              components:
                items:
                  properties:
                    desiredReplicas:
                      minimum: 0
                      type: integer
                    message:
                      type: string
                    name:
                      type: string
                    ready:
                      type: boolean
                    readyReplicas:
                      minimum: 0
                      type: integer
                    reason:
                      description: "Why the component is not ready."
                      type: string
                  type: object
                type: array
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              loadedGeneration:
                description: "The last generation whose config every replica loaded."
                type: integer
              monitors:
                description: "The selected monitors and rules. A stale one runs in its last good version."
                properties:
                  active:
                    minimum: 0
                    type: integer
                  rejected:
                    minimum: 0
                    type: integer
                  stale:
                    minimum: 0
                    type: integer
                type: object
              observedGeneration:
                type: integer
              queryUrl:
                description: "The one address to query, inside the cluster."
                type: string
              replicas:
                items:
                  description: "Whether one Prometheus or Thanos Ruler pod has loaded the current config."
                  properties:
                    configLoaded:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    pod:
                      type: string
                  type: object
                type: array
              state:
                enum:
                - NotInstalled
                - Updating
                - Installed
                - Uninstalling
                type: string
              version:
                description: "The version of Prometheus."
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: "the name takes up to 30 lowercase letters, digits and dashes, and starts with a letter"
          rule: "self.metadata.name.matches('^[a-z]([-a-z0-9]{0,28}[a-z0-9])?$')"
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    narthex.dev/schema-revision: "2"
  labels:
    app.kubernetes.io/part-of: narthex
  name: gateways.narthex.dev
spec:
  group: narthex.dev
  names:
    kind: Gateway
    plural: gateways
    singular: gateway
  scope: Namespaced
  versions:
  - name: v1beta1
    schema:
      openAPIV3Schema:
        description: "Owns the default MonitoringCluster and gives Grafana's default hostname."
        properties:
          spec:
            properties:
              hostname:
                type: string
            type: object
        type: object
    served: true
    storage: true
