# Written by scripts/generate.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    narthex.dev/schema-revision: "7"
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
                  alertmanagerConfigs:
                    description: "How the AlertmanagerConfigs that monitors selects are merged into the config."
                    properties:
                      enabled:
                        description: "Default true, but false for an Alertmanager that was installed by a release that ignored them."
                        type: boolean
                      matcherStrategy:
                        description: "Which alerts an object's route gets: OnNamespace (default), OnNamespaceExceptForAlertmanagerNamespace or None."
                        type: string
                      skipDefaultReceiver:
                        description: "As under prometheus-operator, an alert that an object's route takes no longer falls to the root's receiver."
                        type: boolean
                    type: object
                  alertmanagers:
                    description: "Existing Alertmanagers that also receive alerts."
                    items:
                      properties:
                        authorization:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        basicAuth:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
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
                        tlsConfig:
                          description: "As in a ServiceMonitor, with Secrets of the cluster's namespace."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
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
                      groups:
                        additionalProperties:
                          type: boolean
                        description: "Switches a group of alerts on or off, by its name. Default: recommended."
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: "Added to every default alert."
                        type: object
                      overrides:
                        additionalProperties:
                          properties:
                            for:
                              description: "How long the fault must last."
                              type: string
                            severity:
                              type: string
                            threshold:
                              description: "In the unit of the alert's own threshold."
                              type: number
                          type: object
                        description: "By the alert's name."
                        type: object
                    type: object
                  enabled:
                    description: "Runs a managed Alertmanager. Default false."
                    type: boolean
                  externalUrl:
                    description: "The address at which people reach it, for links. With a path, it serves under that path."
                    type: string
                  extraArgs:
                    description: "Further flags of the main container. One replaces Narthex's of the same name."
                    items:
                      type: string
                    type: array
                  ingress:
                    description: "An Ingress for the host and path of externalUrl. It adds no authentication."
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      className:
                        type: string
                      enabled:
                        description: "Default false."
                        type: boolean
                      tlsSecret:
                        description: "A Secret with the host's certificate."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                          rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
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
                  podTemplate:
                    description: "A partial pod template, merged last as by kubectl patch."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  priorityClassName:
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  replicas:
                    description: "Default: 1, or 3 with the mode HighlyAvailable."
                    minimum: 0
                    type: integer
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
                  secrets:
                    description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                        rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                    maxItems: 256
                    type: array
                  serviceAccountAnnotations:
                    additionalProperties:
                      type: string
                    type: object
                  storageClass:
                    description: "Default: storage.storageClass."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  subPath:
                    description: "The folder of each volume that holds the silences. Default: its root."
                    type: string
                  tolerations:
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  version:
                    description: "Replaces the image's tag."
                    type: string
                  volumeSize:
                    description: "The size of each volume. Default 1Gi."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a Kubernetes quantity, such as 20Gi"
                      rule: "self.matches('^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$')"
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
                    extraArgs:
                      description: "Further flags of the main container. One replaces Narthex's of the same name."
                      items:
                        type: string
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
                    podTemplate:
                      description: "A partial pod template, merged last as by kubectl patch."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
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
                    secrets:
                      description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                      items:
                        type: string
                      type: array
                    securityContext:
                      description: "The exporter container's security context. The default meets the restricted Pod Security level."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    serviceAccountAnnotations:
                      additionalProperties:
                        type: string
                      type: object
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
                  dashboards:
                    description: "Which ConfigMaps with the label grafana_dashboard are read."
                    properties:
                      folderAnnotation:
                        description: "The annotation whose value is a ConfigMap's folder, such as grafana_folder."
                        type: string
                      namespaceSelector:
                        description: "The namespaces besides the cluster's own. {} selects all. Default: none."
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
                    type: object
                  dataSources:
                    description: "Entries as in Grafana's provisioning files."
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  enabled:
                    description: "Default false."
                    type: boolean
                  envFromSecret:
                    description: "A Secret whose keys become environment variables, which settings and data sources can name as $NAME."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  externalUrl:
                    description: "The address at which people reach it, for links. With a path, it serves under that path."
                    type: string
                  extraArgs:
                    description: "Further flags of the main container. One replaces Narthex's of the same name."
                    items:
                      type: string
                    type: array
                  hostname:
                    description: "The host of Grafana's root URL and Ingress. Without it there is no Ingress."
                    type: string
                  ingress:
                    description: "An Ingress for the host and path of externalUrl. It adds no authentication."
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      className:
                        type: string
                      enabled:
                        description: "Default false."
                        type: boolean
                      tlsSecret:
                        description: "A Secret with the host's certificate."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                          rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                    type: object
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
                  plugins:
                    description: "Installed at start. Each is ID or ID@VERSION."
                    items:
                      type: string
                    type: array
                  podTemplate:
                    description: "A partial pod template, merged last as by kubectl patch."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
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
                  secrets:
                    description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                        rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                    maxItems: 256
                    type: array
                  serviceAccountAnnotations:
                    additionalProperties:
                      type: string
                    type: object
                  settings:
                    description: "The content of grafana.ini: a map of keys for each section."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  storageClass:
                    description: "Default: storage.storageClass."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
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
                  volumeSize:
                    description: "Gives Grafana a volume, which keeps users and what they make."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a Kubernetes quantity, such as 20Gi"
                      rule: "self.matches('^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$')"
                type: object
              hub:
                description: "Makes this cluster the store for the samples of other clusters, its members."
                properties:
                  enabled:
                    description: "Default false."
                    type: boolean
                  ingesters:
                    description: "Only with a bucket: 1, or with the mode HighlyAvailable at least 3, which is then the default."
                    minimum: 0
                    type: integer
                  memberDefaults:
                    description: "Each applies to the members that don't set it."
                    properties:
                      alerting:
                        description: "Replaces the member's alerting.enabled."
                        type: boolean
                      drop:
                        description: "Regexes. The metrics whose whole name matches one are not sent."
                        items:
                          type: string
                        type: array
                      keep:
                        description: "Regexes. If there are any, only the metrics whose whole name matches one are sent."
                        items:
                          type: string
                        type: array
                      kubeStateMetrics:
                        description: "Replaces the member's kubeStateMetrics.enabled."
                        type: boolean
                      monitoring:
                        description: "Replaces the member's prometheus.enabled."
                        type: boolean
                      nodeExporter:
                        description: "Replaces the member's nodeExporter.enabled."
                        type: boolean
                      scrapeInterval:
                        description: "Replaces the member's prometheus.scrapeInterval."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                          rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                    type: object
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
                  extraArgs:
                    description: "Further flags of the main container. One replaces Narthex's of the same name."
                    items:
                      type: string
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    description: "Extra labels of the pods."
                    type: object
                  metricAnnotationsAllowlist:
                    description: "The same for annotations."
                    items:
                      type: string
                    type: array
                  metricLabelsAllowlist:
                    description: "The Kubernetes labels that become series, each entry as in pods=[team,app]."
                    items:
                      type: string
                    type: array
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  podTemplate:
                    description: "A partial pod template, merged last as by kubectl patch."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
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
                  secrets:
                    description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                    items:
                      type: string
                    type: array
                  serviceAccountAnnotations:
                    additionalProperties:
                      type: string
                    type: object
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
                description: "Which of prometheus-operator's monitors, rules and AlertmanagerConfigs are loaded, and what they may do."
                properties:
                  enforced:
                    description: "A monitor or rule may ask for less, never for more. Zero or absent means no limit."
                    properties:
                      bodySizeLimit:
                        description: "A target's uncompressed reply, such as 10MB."
                        type: string
                      exemptions:
                        description: "Objects to which none of this applies."
                        items:
                          properties:
                            kind:
                              description: "Such as ServiceMonitor. Default: every kind."
                              type: string
                            name:
                              description: "Default: every name."
                              type: string
                            namespace:
                              type: string
                          type: object
                        type: array
                      ignoreNamespaceSelectors:
                        description: "A monitor discovers targets only in its own namespace."
                        type: boolean
                      keepDroppedTargets:
                        description: "Dropped targets that Prometheus remembers for one job."
                        minimum: 0
                        type: integer
                      labelLimit:
                        description: "Labels of one sample."
                        minimum: 0
                        type: integer
                      labelNameLengthLimit:
                        minimum: 0
                        type: integer
                      labelValueLengthLimit:
                        minimum: 0
                        type: integer
                      minInterval:
                        description: "The shortest interval of a scrape or a rule group."
                        type: string
                      namespaceLabel:
                        description: "A label that every series and alert gets, with its object's namespace. Rules read only series that have it."
                        type: string
                      overrideHonorLabels:
                        description: "Takes honorLabels as false."
                        type: boolean
                      overrideHonorTimestamps:
                        description: "Takes honorTimestamps as false."
                        type: boolean
                      sampleLimit:
                        description: "Samples in one scrape."
                        minimum: 0
                        type: integer
                      targetLimit:
                        description: "Targets of one job."
                        minimum: 0
                        type: integer
                    type: object
                  excluded:
                    description: "Objects that are never loaded, each as KIND/NAMESPACE/NAME."
                    items:
                      type: string
                    type: array
                  fileAccessNamespaces:
                    description: "Namespaces, besides the cluster's own, whose objects may use a pod's files, sockets and cloud identity."
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a name of up to 63 lower-case letters, digits and '-', with a letter or digit at both ends"
                        rule: "self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$')"
                    maxItems: 256
                    type: array
                  kinds:
                    description: "For a kind, such as Probe, a list that replaces the two above. Each item has a selector and a namespaceSelector."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  mergeJobs:
                    description: "Lets ServiceMonitors that differ only in their selectors share a scrape pool, which costs Prometheus far less."
                    type: boolean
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
                  scrapeClasses:
                    description: "Settings that monitors share, in the shape of prometheus-operator's ScrapeClass."
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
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
                  collectors:
                    description: "Changes to node-exporter's default collectors, by name."
                    properties:
                      disabled:
                        items:
                          type: string
                        type: array
                      enabled:
                        items:
                          type: string
                        type: array
                    type: object
                  enabled:
                    description: "Default false."
                    type: boolean
                  extraArgs:
                    description: "Further flags of the main container. One replaces Narthex's of the same name."
                    items:
                      type: string
                    type: array
                  labels:
                    additionalProperties:
                      type: string
                    description: "Extra labels of the pods."
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    type: object
                  podTemplate:
                    description: "A partial pod template, merged last as by kubectl patch."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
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
                  secrets:
                    description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                    items:
                      type: string
                    type: array
                  serviceAccountAnnotations:
                    additionalProperties:
                      type: string
                    type: object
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
                  alertRelabelings:
                    description: "Relabelings of alerts on their way to Alertmanager, as in a ServiceMonitor."
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  annotations:
                    additionalProperties:
                      type: string
                    description: "Extra annotations of the pods."
                    type: object
                  enableAdminAPI:
                    description: "Lets whoever reaches Prometheus delete series and take snapshots."
                    type: boolean
                  enableFeatures:
                    description: "Names of Prometheus's feature flags."
                    items:
                      type: string
                    type: array
                  enableRemoteWriteReceiver:
                    description: "Lets whoever reaches Prometheus write samples to /api/v1/write."
                    type: boolean
                  enabled:
                    description: "Default true. Off withdraws Prometheus and keeps its volumes."
                    type: boolean
                  evaluationInterval:
                    description: "For rule groups that set none. Default: scrapeInterval."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                      rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                  externalLabels:
                    additionalProperties:
                      type: string
                    type: object
                  externalUrl:
                    description: "The address at which people reach it, for links. With a path, it serves under that path."
                    type: string
                  extraArgs:
                    description: "Further flags of the main container. One replaces Narthex's of the same name."
                    items:
                      type: string
                    type: array
                  ingress:
                    description: "An Ingress for the host and path of externalUrl. It adds no authentication."
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      className:
                        type: string
                      enabled:
                        description: "Default false."
                        type: boolean
                      tlsSecret:
                        description: "A Secret with the host's certificate."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                          rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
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
                  outOfOrderTimeWindow:
                    description: "How far a sample may lie before its series' newest one."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                      rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                  podTemplate:
                    description: "A partial pod template, merged last as by kubectl patch."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  priorityClassName:
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  query:
                    description: "Zero or absent means Prometheus's default."
                    properties:
                      lookbackDelta:
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                          rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                      maxConcurrency:
                        minimum: 0
                        type: integer
                      maxSamples:
                        description: "The most samples that one query may hold in memory."
                        minimum: 0
                        type: integer
                      timeout:
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                          rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                    type: object
                  remoteRead:
                    description: "Entries in the shape of prometheus-operator's RemoteReadSpec."
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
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
                  replicas:
                    description: "Of each shard. Default: 1, or 2 with the mode HighlyAvailable."
                    minimum: 0
                    type: integer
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
                    description: "How long samples stay on the volumes. Default: storage.retentionPeriod."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                      rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                  retentionSize:
                    description: "How much of a volume is filled, such as 80Gi or 80GB. Default: 80% of it."
                    type: string
                  scrape:
                    description: "The built-in scrape jobs. The first five are on by default."
                    properties:
                      apiServer:
                        type: boolean
                      cadvisor:
                        type: boolean
                      controllerManager:
                        description: "A job for one of Kubernetes's own programs."
                        properties:
                          enabled:
                            description: "Default: true with endpoints, and for CoreDNS with recommended."
                            type: boolean
                          endpoints:
                            description: "Addresses or host names. Default: the program's pods in kube-system."
                            items:
                              type: string
                            type: array
                          port:
                            minimum: 0
                            type: integer
                          scheme:
                            description: "http or https."
                            type: string
                          tlsConfig:
                            description: "As in a ServiceMonitor."
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                      coreDns:
                        description: "A job for one of Kubernetes's own programs."
                        properties:
                          enabled:
                            description: "Default: true with endpoints, and for CoreDNS with recommended."
                            type: boolean
                          endpoints:
                            description: "Addresses or host names. Default: the program's pods in kube-system."
                            items:
                              type: string
                            type: array
                          port:
                            minimum: 0
                            type: integer
                          scheme:
                            description: "http or https."
                            type: string
                          tlsConfig:
                            description: "As in a ServiceMonitor."
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                      dropRarelyUsed:
                        description: "Drops large series of the API server, the kubelets and cAdvisor that few use. Default: recommended."
                        type: boolean
                      etcd:
                        description: "A job for one of Kubernetes's own programs."
                        properties:
                          enabled:
                            description: "Default: true with endpoints, and for CoreDNS with recommended."
                            type: boolean
                          endpoints:
                            description: "Addresses or host names. Default: the program's pods in kube-system."
                            items:
                              type: string
                            type: array
                          port:
                            minimum: 0
                            type: integer
                          scheme:
                            description: "http or https."
                            type: string
                          tlsConfig:
                            description: "As in a ServiceMonitor."
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                      kubeProxy:
                        description: "A job for one of Kubernetes's own programs."
                        properties:
                          enabled:
                            description: "Default: true with endpoints, and for CoreDNS with recommended."
                            type: boolean
                          endpoints:
                            description: "Addresses or host names. Default: the program's pods in kube-system."
                            items:
                              type: string
                            type: array
                          port:
                            minimum: 0
                            type: integer
                          scheme:
                            description: "http or https."
                            type: string
                          tlsConfig:
                            description: "As in a ServiceMonitor."
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                      kubelet:
                        type: boolean
                      metricRelabelings:
                        description: "Lists of metric relabelings as in a ServiceMonitor, by the name of the job's field."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      narthex:
                        description: "Narthex itself, when it runs in the cluster."
                        type: boolean
                      probes:
                        description: "The results of containers' probes, from the kubelets. Default: recommended."
                        type: boolean
                      prometheus:
                        type: boolean
                      scheduler:
                        description: "A job for one of Kubernetes's own programs."
                        properties:
                          enabled:
                            description: "Default: true with endpoints, and for CoreDNS with recommended."
                            type: boolean
                          endpoints:
                            description: "Addresses or host names. Default: the program's pods in kube-system."
                            items:
                              type: string
                            type: array
                          port:
                            minimum: 0
                            type: integer
                          scheme:
                            description: "http or https."
                            type: string
                          tlsConfig:
                            description: "As in a ServiceMonitor."
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                  scrapeInterval:
                    description: "The default interval of scrapes. Default 30s."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                      rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                  scrapeTimeout:
                    description: "For jobs that set none. Default 10s, or the interval if that is shorter."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                      rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                  secrets:
                    description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                        rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                    maxItems: 256
                    type: array
                  serviceAccountAnnotations:
                    additionalProperties:
                      type: string
                    type: object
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
              prometheusAdapter:
                description: "The one prometheus-adapter. Only a cluster in the server's first namespace can set this."
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: "Extra annotations of the pods."
                    type: object
                  extraArgs:
                    description: "Further flags of the main container. One replaces Narthex's of the same name."
                    items:
                      type: string
                    type: array
                  hostNetwork:
                    description: "For an API server that can't reach pods."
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
                  podTemplate:
                    description: "A partial pod template, merged last as by kubectl patch."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  port:
                    description: "Default 6443."
                    minimum: 0
                    type: integer
                  priorityClassName:
                    type: string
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
                  secrets:
                    description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                    items:
                      type: string
                    type: array
                  serviceAccountAnnotations:
                    additionalProperties:
                      type: string
                    type: object
                  tolerations:
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
              recommended:
                description: "Switches on every group of default alerts, the jobs for probes and CoreDNS, and dropRarelyUsed."
                type: boolean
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
                          caSecret:
                            description: "A Secret whose key ca.crt holds the endpoint's authority."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                              rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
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
                      prefix:
                        description: "A folder in the bucket."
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
                      prefix:
                        description: "A folder in the bucket."
                        type: string
                      serviceAccount:
                        description: "For the API only. Use credentialsSecret."
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: "serviceAccount is a secret: put it in a Secret under that key, and name it in storage.credentialsSecret"
                      rule: "!has(self.serviceAccount)"
                  objstoreSecret:
                    description: "A Secret with Thanos's own bucket file, in place of a backend's section."
                    properties:
                      key:
                        description: "Default objstore.yml."
                        type: string
                      name:
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                          rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                    type: object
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
                      bucketLookupType:
                        description: "auto (default), path or virtual-hosted."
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
                          caSecret:
                            description: "A Secret whose key ca.crt holds the endpoint's authority."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                              rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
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
                      prefix:
                        description: "A folder in the bucket."
                        type: string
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
                  subPath:
                    description: "The folder of each Prometheus volume that holds the samples. Default: its root."
                    type: string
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
                      prefix:
                        description: "A folder in the bucket."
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
              takeover:
                description: "For the move from another stack. It can be removed once that is gone."
                properties:
                  claims:
                    additionalProperties:
                      type: string
                    description: "For a pod, such as prometheus-0, the old stack's claim whose volume it takes over."
                    type: object
                  sideBySide:
                    description: "Runs beside the old stack: no alerts, remote writes, bucket or Ingresses, and the claims stay with it."
                    type: boolean
                type: object
              thanos:
                description: "Settings of all Thanos roles, which run with object storage or more than one shard."
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: "Extra annotations of the pods."
                    type: object
                  compactor:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: "Extra annotations of the pods."
                        type: object
                      enabled:
                        description: "Default true. Switch it off while another Compactor works on the bucket."
                        type: boolean
                      extraArgs:
                        description: "Further flags of the main container. One replaces Narthex's of the same name."
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: "Extra labels of the pods."
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        type: string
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
                        description: "How long the bucket keeps each resolution. 0s means no limit. Default: storage.retentionPeriod."
                        properties:
                          fiveMinutes:
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          oneHour:
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          raw:
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                        type: object
                      secrets:
                        description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                        items:
                          type: string
                        type: array
                      serviceAccountAnnotations:
                        additionalProperties:
                          type: string
                        type: object
                      storageClass:
                        description: "Default: storage.storageClass."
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
                      volumeSize:
                        description: "Gives it a volume to work on. Default: the node's disk."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a Kubernetes quantity, such as 20Gi"
                          rule: "self.matches('^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$')"
                    type: object
                  extraArgs:
                    description: "Further flags of the main container. One replaces Narthex's of the same name."
                    items:
                      type: string
                    type: array
                  ingester:
                    description: "The part of Thanos Receive that keeps the recent samples of a hub's members, and uploads them."
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: "Extra annotations of the pods."
                        type: object
                      extraArgs:
                        description: "Further flags of the main container. One replaces Narthex's of the same name."
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: "Extra labels of the pods."
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        type: string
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
                      secrets:
                        description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                        items:
                          type: string
                        type: array
                      serviceAccountAnnotations:
                        additionalProperties:
                          type: string
                        type: object
                      storageClass:
                        description: "Default: storage.storageClass."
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
                      volumeSize:
                        description: "Default: storage.volumeSize."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a Kubernetes quantity, such as 20Gi"
                          rule: "self.matches('^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$')"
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
                  podTemplate:
                    description: "A partial pod template, merged last as by kubectl patch."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  priorityClassName:
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  query:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: "Extra annotations of the pods."
                        type: object
                      externalUrl:
                        description: "The address at which people reach it, for links. With a path, it serves under that path."
                        type: string
                      extraArgs:
                        description: "Further flags of the main container. One replaces Narthex's of the same name."
                        items:
                          type: string
                        type: array
                      grpcHostname:
                        description: "The host at which another Thanos Query reaches this one's gRPC port, through grpcIngress."
                        type: string
                      grpcIngress:
                        description: "An Ingress for the host and path of externalUrl. It adds no authentication."
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            type: object
                          className:
                            type: string
                          enabled:
                            description: "Default false."
                            type: boolean
                          tlsSecret:
                            description: "A Secret with the host's certificate."
                            type: string
                        type: object
                      ingress:
                        description: "An Ingress for the host and path of externalUrl. It adds no authentication."
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            type: object
                          className:
                            type: string
                          enabled:
                            description: "Default false."
                            type: boolean
                          tlsSecret:
                            description: "A Secret with the host's certificate."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                              rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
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
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        type: string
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
                      secrets:
                        description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                        items:
                          type: string
                        type: array
                      serviceAccountAnnotations:
                        additionalProperties:
                          type: string
                        type: object
                      tolerations:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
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
                  router:
                    description: "The part of Thanos Receive that spreads the samples of a hub's members over the ingesters."
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: "Extra annotations of the pods."
                        type: object
                      extraArgs:
                        description: "Further flags of the main container. One replaces Narthex's of the same name."
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: "Extra labels of the pods."
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        type: string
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
                      secrets:
                        description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                        items:
                          type: string
                        type: array
                      serviceAccountAnnotations:
                        additionalProperties:
                          type: string
                        type: object
                      tolerations:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                  ruler:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: "Extra annotations of the pods."
                        type: object
                      extraArgs:
                        description: "Further flags of the main container. One replaces Narthex's of the same name."
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: "Extra labels of the pods."
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        type: string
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
                      secrets:
                        description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                        items:
                          type: string
                        type: array
                      serviceAccountAnnotations:
                        additionalProperties:
                          type: string
                        type: object
                      storageClass:
                        description: "Default: storage.storageClass."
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
                      volumeSize:
                        description: "Default: storage.volumeSize."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a Kubernetes quantity, such as 20Gi"
                          rule: "self.matches('^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$')"
                    type: object
                  secrets:
                    description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                    items:
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                        rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                    maxItems: 256
                    type: array
                  serviceAccountAnnotations:
                    additionalProperties:
                      type: string
                    type: object
                  sidecar:
                    description: "The container in each Prometheus pod."
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: "Extra annotations of the pods."
                        type: object
                      extraArgs:
                        description: "Further flags of the main container. One replaces Narthex's of the same name."
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: "Extra labels of the pods."
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        type: string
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
                      secrets:
                        description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                        items:
                          type: string
                        type: array
                      serviceAccountAnnotations:
                        additionalProperties:
                          type: string
                        type: object
                      tolerations:
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                  store:
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: "Extra annotations of the pods."
                        type: object
                      extraArgs:
                        description: "Further flags of the main container. One replaces Narthex's of the same name."
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: "Extra labels of the pods."
                        type: object
                      nodeSelector:
                        additionalProperties:
                          type: string
                        type: object
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        type: string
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
                      secrets:
                        description: "Names of Secrets, each mounted at /etc/PROGRAM/secrets/NAME."
                        items:
                          type: string
                        type: array
                      serviceAccountAnnotations:
                        additionalProperties:
                          type: string
                        type: object
                      storageClass:
                        description: "Default: storage.storageClass."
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
                      volumeSize:
                        description: "Gives each pod a volume for its cache. Default: the node's disk."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a Kubernetes quantity, such as 20Gi"
                          rule: "self.matches('^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$')"
                    type: object
                  tolerations:
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  version:
                    description: "Replaces the image's tag."
                    type: string
                type: object
              upstream:
                description: "Makes this cluster a member of a hub."
                properties:
                  managed:
                    description: "Lets the hub switch components on and off, and set the scrape interval. Default false."
                    type: boolean
                  proxyUrl:
                    description: "The proxy through which the hub is reached."
                    type: string
                  tokenSecret:
                    description: "A Secret whose key token holds the hub's invitation."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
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
              members:
                description: "Absent while they can't be listed."
                properties:
                  behind:
                    minimum: 0
                    type: integer
                  conflict:
                    minimum: 0
                    type: integer
                  invited:
                    minimum: 0
                    type: integer
                  refused:
                    minimum: 0
                    type: integer
                  revoked:
                    minimum: 0
                    type: integer
                  sending:
                    minimum: 0
                    type: integer
                  silent:
                    minimum: 0
                    type: integer
                  suspended:
                    minimum: 0
                    type: integer
                  total:
                    minimum: 0
                    type: integer
                  withdrawn:
                    minimum: 0
                    type: integer
                type: object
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
              writeUrl:
                description: "Of a hub: where the intake forwards its members' samples, inside the cluster."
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
    narthex.dev/schema-revision: "7"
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
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    narthex.dev/schema-revision: "7"
  labels:
    app.kubernetes.io/part-of: narthex
  name: fleetmembers.narthex.dev
spec:
  group: narthex.dev
  names:
    kind: FleetMember
    plural: fleetmembers
    singular: fleetmember
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: ".status.state"
      name: State
      type: string
    - jsonPath: ".status.rate"
      name: Rate
      type: integer
    - jsonPath: ".status.reported"
      name: Reported
      type: date
    - jsonPath: ".status.cause"
      name: Cause
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: "A cluster that sends its samples to the hub in this namespace."
        properties:
          spec:
            properties:
              identity:
                description: "Written by Narthex. It is not in the status, which restores tend to drop."
                properties:
                  clusterUid:
                    description: "The UID of the member's namespace kube-system."
                    type: string
                  invitation:
                    description: "The SHA-256 of the last invitation."
                    type: string
                  invitationExpires:
                    description: "Absent once the invitation is spent."
                    type: string
                  joined:
                    type: string
                  keys:
                    description: "The SHA-256 of up to two keys."
                    items:
                      type: string
                    type: array
                type: object
              samplesPerSecond:
                description: "Its rate limit. Zero or absent means none."
                minimum: 0
                type: integer
              settings:
                description: "All but keep and drop apply only to a member with upstream.managed."
                properties:
                  alerting:
                    description: "Replaces the member's alerting.enabled."
                    type: boolean
                  drop:
                    description: "Regexes. The metrics whose whole name matches one are not sent."
                    items:
                      type: string
                    type: array
                  keep:
                    description: "Regexes. If there are any, only the metrics whose whole name matches one are sent."
                    items:
                      type: string
                    type: array
                  kubeStateMetrics:
                    description: "Replaces the member's kubeStateMetrics.enabled."
                    type: boolean
                  monitoring:
                    description: "Replaces the member's prometheus.enabled."
                    type: boolean
                  nodeExporter:
                    description: "Replaces the member's nodeExporter.enabled."
                    type: boolean
                  scrapeInterval:
                    description: "Replaces the member's prometheus.scrapeInterval."
                    type: string
                type: object
              suspend:
                description: "Stops its sending."
                type: boolean
            type: object
          status:
            description: "What the intake has seen."
            properties:
              cause:
                description: "Why it is not Sending."
                type: string
              lastRefusal:
                properties:
                  message:
                    type: string
                  reason:
                    description: "One CamelCase word."
                    type: string
                  time:
                    type: string
                type: object
              lastSync:
                type: string
              lastWrite:
                description: "When the store last accepted samples of it."
                type: string
              member:
                description: "What the member said of itself at its last sync."
                properties:
                  managed:
                    type: boolean
                  problems:
                    description: "The first few."
                    items:
                      type: string
                    type: array
                  scrapeSeconds:
                    description: "Its default interval of scrapes."
                    minimum: 0
                    type: integer
                  state:
                    description: "Of its MonitoringCluster."
                    type: string
                  version:
                    description: "Of its Narthex."
                    type: string
                type: object
              observedGeneration:
                description: "The generation that the state is about."
                type: integer
              rate:
                description: "Samples accepted each second, over the last minute."
                minimum: 0
                type: integer
              reported:
                description: "When the intake wrote this."
                type: string
              state:
                enum:
                - Invited
                - Sending
                - Behind
                - Refused
                - Suspended
                - Withdrawn
                - Revoked
                - Conflict
                - Silent
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: "the name takes up to 63 lowercase letters, digits and dashes"
          rule: "self.metadata.name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$')"
    served: true
    storage: true
    subresources:
      status: {}
