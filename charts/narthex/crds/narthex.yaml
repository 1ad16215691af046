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
                description: "Where alerts go, and the default alerts."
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
                        description: "Keeps an alert that an object's route takes from the root's receiver, as prometheus-operator does. Default false."
                        type: boolean
                    type: object
                  alertmanagers:
                    description: "Existing Alertmanagers that also receive alerts."
                    items:
                      properties:
                        authorization:
                          description: "As in a ServiceMonitor. Give one of basicAuth and authorization at most."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        basicAuth:
                          description: "As in a ServiceMonitor. Give one of basicAuth and authorization at most."
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: "Its Service's name."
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
                          description: "The path under which it serves."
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
                    description: "A Secret with the key alertmanager.yaml. Its other keys are placed beside that file. Default: no receivers."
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
                        description: "Default true. Off leaves all of them out."
                        type: boolean
                      groups:
                        additionalProperties:
                          type: boolean
                        description: "Switches a group of alerts on or off, by its name. stack, cluster and on a hub fleet are on, and the others follow recommended."
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: "Added to every default alert. Not alertname or severity."
                        type: object
                      overrides:
                        additionalProperties:
                          properties:
                            for:
                              description: "How long the fault must last."
                              type: string
                            severity:
                              description: "The label severity."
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
                    description: "The http or https address at which people reach it, for links. It may have a port and a path, under which it then serves, but no user or query."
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
                        description: "Of the Ingress."
                        type: object
                      className:
                        description: "Default: the default IngressClass."
                        type: string
                      enabled:
                        description: "Default false. The host must be a DNS name."
                        type: boolean
                      tlsSecret:
                        description: "A Secret with the host's certificate. Default: no TLS at the Ingress."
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
                    description: "As in a pod."
                    type: object
                  podTemplate:
                    description: "A partial pod template, merged last as by kubectl patch."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  priorityClassName:
                    description: "As in a pod."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  replicas:
                    description: "Up to 9. Several form a cluster. Default: 1, or 3 with the mode HighlyAvailable."
                    minimum: 0
                    type: integer
                  resources:
                    description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                    description: "For workload identity."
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
                    description: "As in a pod."
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  version:
                    description: "Replaces the image's tag."
                    type: string
                  volumeSize:
                    description: "Of each volume, at least 256Mi. Default 1Gi."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a Kubernetes quantity, such as 20Gi"
                      rule: "self.matches('^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$')"
                type: object
              autoscalers:
                description: "Scale workloads by CPU or by a query."
                items:
                  properties:
                    cpuUtilization:
                      description: "The average CPU use to hold, in percent of the pods' requests. It needs metrics-server. Default 80 when there is no query."
                      minimum: 0
                      type: integer
                    maxReplicas:
                      description: "Default 2."
                      minimum: 0
                      type: integer
                    minReplicas:
                      description: "At least 1, which is the default."
                      minimum: 0
                      type: integer
                    name:
                      description: "The entry's name."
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
                          description: "Its address."
                          type: string
                      type: object
                    target:
                      description: "A workload in the cluster's namespace. Of Narthex's own, only CLUSTER-thanos-query can be one."
                      properties:
                        kind:
                          description: "Deployment (default) or StatefulSet."
                          type: string
                        name:
                          description: "The workload's name."
                          maxLength: 253
                          type: string
                          x-kubernetes-validations:
                          - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                            rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                      type: object
                    threshold:
                      description: "The load for one replica: a result of 450 and a threshold of 100 ask for 5."
                      type: string
                    type:
                      description: "hpav2, the default, writes a HorizontalPodAutoscaler. keda writes a ScaledObject, and needs KEDA installed."
                      enum:
                      - hpav2
                      - keda
                      type: string
                  type: object
                maxItems: 256
                type: array
              exporters:
                description: "Programs that run on each node, or on the nodes of certain pods, and are scraped."
                items:
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: "Extra annotations of the pods."
                      type: object
                    args:
                      description: "Of the container exporter."
                      items:
                        type: string
                      type: array
                    command:
                      description: "Of the container exporter."
                      items:
                        type: string
                      type: array
                    enabled:
                      description: "Default true. Off removes the exporter's objects and keeps the entry."
                      type: boolean
                    env:
                      description: "Of the container exporter."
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
                      description: "Runs the exporter only on nodes with a matching pod of the cluster's namespace. Without it the exporter is a DaemonSet."
                      properties:
                        matchExpressions:
                          description: "Further requirements on labels."
                          items:
                            properties:
                              key:
                                description: "The label's key."
                                type: string
                              operator:
                                description: "How the label is compared."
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
                      description: "As in a pod."
                      type: boolean
                    image:
                      description: Required.
                      type: string
                    imagePullPolicy:
                      description: "Of the container exporter."
                      type: string
                    initContainers:
                      description: "As in a pod."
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
                      description: Required.
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a name of up to 63 lower-case letters, digits and '-', with a letter or digit at both ends"
                        rule: "self.matches('^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$')"
                    nodeSelector:
                      additionalProperties:
                        type: string
                      description: "As in a pod."
                      type: object
                    path:
                      description: "Default /metrics."
                      type: string
                    podTemplate:
                      description: "A partial pod template, merged last as by kubectl patch."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    port:
                      description: "Required. The port that serves metrics."
                      minimum: 0
                      type: integer
                    priorityClassName:
                      description: "As in a pod."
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
                      description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                      description: "For workload identity."
                      type: object
                    serviceAccountName:
                      description: "A token is mounted only when this is set."
                      maxLength: 253
                      type: string
                      x-kubernetes-validations:
                      - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                        rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                    shareProcessNamespace:
                      description: "As in a pod."
                      type: boolean
                    sidecars:
                      description: "As in a pod."
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    terminationGracePeriodSeconds:
                      description: "As in a pod."
                      minimum: 0
                      type: integer
                    tolerations:
                      description: "As in a pod."
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    volumeMounts:
                      description: "Of the container exporter."
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    volumes:
                      description: "As in a pod."
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  type: object
                maxItems: 256
                type: array
              grafana:
                description: "One Grafana, with a data source and dashboards for the cluster."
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
                                  description: "How the label is compared."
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
                    description: "Further ones, as in Grafana's provisioning files."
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
                    description: "The http or https address at which people reach it, for links. It may have a port and a path, under which it then serves, but no user or query."
                    type: string
                  extraArgs:
                    description: "Further flags of the main container. One replaces Narthex's of the same name."
                    items:
                      type: string
                    type: array
                  hostname:
                    description: "A shorter way to set externalUrl and ingress. A scheme is stripped. With --gateway, the API sets it to the Gateway's hostname with the subdomain grafana."
                    type: string
                  ingress:
                    description: "An Ingress for the host and path of externalUrl. It adds no authentication."
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: "Of the Ingress."
                        type: object
                      className:
                        description: "Default: the default IngressClass."
                        type: string
                      enabled:
                        description: "Default false. The host must be a DNS name."
                        type: boolean
                      tlsSecret:
                        description: "A Secret with the host's certificate. Default: no TLS at the Ingress."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                          rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                    type: object
                  ingressClassName:
                    description: "For the Ingress, unless ingress sets its own."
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
                    description: "As in a pod."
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
                    description: "As in a pod."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  resources:
                    description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                    description: "For workload identity."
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
                    description: "For the Ingress, unless ingress sets its own. With it the root URL is https."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  tolerations:
                    description: "As in a pod."
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  version:
                    description: "Replaces the image's tag."
                    type: string
                  volumeSize:
                    description: "Gives Grafana a volume, of at least 256Mi, which keeps users and what they make."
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
                    description: "Only with a bucket: 1, or with the mode HighlyAvailable from 3, which is then the default, to 100."
                    minimum: 0
                    type: integer
                  memberDefaults:
                    description: "A member's settings, field by field, where it has none."
                    properties:
                      alerting:
                        description: "Replaces the member's alerting.enabled."
                        type: boolean
                      drop:
                        description: "Regexes, of up to 16 KiB. The metrics whose whole name matches one are not sent, even if they are kept."
                        items:
                          type: string
                        type: array
                      keep:
                        description: "Regexes, of up to 16 KiB. If there are any, only the metrics whose whole name matches one are sent."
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
                description: "The metrics of Kubernetes's objects."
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
                    description: "The Kubernetes annotations that become series, each entry as in pods=[owner]."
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
                    description: "As in a pod."
                    type: object
                  podTemplate:
                    description: "A partial pod template, merged last as by kubectl patch."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  priorityClassName:
                    description: "As in a pod."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  resources:
                    description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                    description: "For workload identity."
                    type: object
                  tolerations:
                    description: "As in a pod."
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
                              description: "The objects' namespace."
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
                        description: "Bytes of a label's name."
                        minimum: 0
                        type: integer
                      labelValueLengthLimit:
                        description: "Bytes of a label's value."
                        minimum: 0
                        type: integer
                      minInterval:
                        description: "The shortest interval of a scrape, a rule group or a discovery's refresh."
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
                    description: "For a kind, such as Probe, a list that replaces selectors and namespaceSelector. An object must match the selector and the namespaceSelector of one item, and [] selects nothing."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  mergeJobs:
                    description: "Lets ServiceMonitors that differ only in their selectors share a scrape pool, which costs Prometheus far less. Default false."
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
                              description: "How the label is compared."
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
                    description: "An object that matches any of these label selectors is loaded, once. The default is everything that is not meant for a hub, and [] selects nothing."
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
                                description: "How the label is compared."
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
                description: "The metrics of each node."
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
                        description: "Those to leave out."
                        items:
                          type: string
                        type: array
                      enabled:
                        description: "Those to add."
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
                    description: "As in a pod."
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
                    description: "As in a pod."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  resources:
                    description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                    description: "For workload identity."
                    type: object
                  tolerations:
                    description: "As in a pod."
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  version:
                    description: "Replaces the image's tag."
                    type: string
                type: object
              prometheus:
                description: "What scrapes and evaluates."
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
                    description: "Lets whoever reaches Prometheus delete series and take snapshots. Default false."
                    type: boolean
                  enableFeatures:
                    description: "Names of Prometheus's feature flags, besides those that Narthex needs."
                    items:
                      type: string
                    type: array
                  enableRemoteWriteReceiver:
                    description: "Lets whoever reaches Prometheus write samples to /api/v1/write. Default false."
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
                    description: "Beside prometheus_replica, and prometheus, which is NAMESPACE/NAME unless you replace it."
                    type: object
                  externalUrl:
                    description: "The http or https address at which people reach it, for links. It may have a port and a path, under which it then serves, but no user or query."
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
                        description: "Of the Ingress."
                        type: object
                      className:
                        description: "Default: the default IngressClass."
                        type: string
                      enabled:
                        description: "Default false. The host must be a DNS name."
                        type: boolean
                      tlsSecret:
                        description: "A Secret with the host's certificate. Default: no TLS at the Ingress."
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
                    description: "As in a pod."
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
                    description: "As in a pod."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  query:
                    description: "For Prometheus's own queries, and not for Thanos Query's. Zero or absent means Prometheus's default."
                    properties:
                      lookbackDelta:
                        description: "How far back a query looks for a sample."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                          rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                      maxConcurrency:
                        description: "Queries at one time."
                        minimum: 0
                        type: integer
                      maxSamples:
                        description: "The most samples that one query may hold in memory."
                        minimum: 0
                        type: integer
                      timeout:
                        description: "For one query."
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
                    description: "Of each shard, up to 9. Default: 1, or 2 with the mode HighlyAvailable."
                    minimum: 0
                    type: integer
                  resources:
                    description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                    description: "How long samples stay on the volumes: at least 2h, or 6h with a bucket. 0s means no time limit. Default: storage.retentionPeriod."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                      rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                  retentionSize:
                    description: "How much of a volume is filled, such as 80Gi or 80GB: at least 128Mi, and less than storage.volumeSize. A change restarts the pods. Default: 80% of the smallest volume."
                    type: string
                  scrape:
                    description: "The jobs that need no monitor."
                    properties:
                      apiServer:
                        description: "The API server. Default true."
                        type: boolean
                      cadvisor:
                        description: "Each kubelet's /metrics/cadvisor. Default true."
                        type: boolean
                      controllerManager:
                        description: "A job for one of Kubernetes's own programs."
                        properties:
                          enabled:
                            description: "Default: true with endpoints, and for CoreDNS with recommended."
                            type: boolean
                          endpoints:
                            description: "Addresses or host names, without a port. Default: the program's pods in kube-system."
                            items:
                              type: string
                            type: array
                          port:
                            description: "Default: the program's usual one."
                            minimum: 0
                            type: integer
                          scheme:
                            description: "http or https. Default: https with a tlsConfig, and otherwise the program's usual one."
                            type: string
                          tlsConfig:
                            description: "As in a ServiceMonitor, with Secrets of the cluster's namespace."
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
                            description: "Addresses or host names, without a port. Default: the program's pods in kube-system."
                            items:
                              type: string
                            type: array
                          port:
                            description: "Default: the program's usual one."
                            minimum: 0
                            type: integer
                          scheme:
                            description: "http or https. Default: https with a tlsConfig, and otherwise the program's usual one."
                            type: string
                          tlsConfig:
                            description: "As in a ServiceMonitor, with Secrets of the cluster's namespace."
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
                            description: "Addresses or host names, without a port. Default: the program's pods in kube-system."
                            items:
                              type: string
                            type: array
                          port:
                            description: "Default: the program's usual one."
                            minimum: 0
                            type: integer
                          scheme:
                            description: "http or https. Default: https with a tlsConfig, and otherwise the program's usual one."
                            type: string
                          tlsConfig:
                            description: "As in a ServiceMonitor, with Secrets of the cluster's namespace."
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
                            description: "Addresses or host names, without a port. Default: the program's pods in kube-system."
                            items:
                              type: string
                            type: array
                          port:
                            description: "Default: the program's usual one."
                            minimum: 0
                            type: integer
                          scheme:
                            description: "http or https. Default: https with a tlsConfig, and otherwise the program's usual one."
                            type: string
                          tlsConfig:
                            description: "As in a ServiceMonitor, with Secrets of the cluster's namespace."
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                      kubelet:
                        description: "Each kubelet's /metrics. Default true."
                        type: boolean
                      metricRelabelings:
                        description: "Lists of metric relabelings as in a ServiceMonitor, by the name of the job's field."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      narthex:
                        description: "Narthex itself, when it runs in the cluster. Default true."
                        type: boolean
                      probes:
                        description: "Each kubelet's /metrics/probes. Default: recommended."
                        type: boolean
                      prometheus:
                        description: "Prometheus itself. Default true."
                        type: boolean
                      scheduler:
                        description: "A job for one of Kubernetes's own programs."
                        properties:
                          enabled:
                            description: "Default: true with endpoints, and for CoreDNS with recommended."
                            type: boolean
                          endpoints:
                            description: "Addresses or host names, without a port. Default: the program's pods in kube-system."
                            items:
                              type: string
                            type: array
                          port:
                            description: "Default: the program's usual one."
                            minimum: 0
                            type: integer
                          scheme:
                            description: "http or https. Default: https with a tlsConfig, and otherwise the program's usual one."
                            type: string
                          tlsConfig:
                            description: "As in a ServiceMonitor, with Secrets of the cluster's namespace."
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                  scrapeInterval:
                    description: "For jobs that set none. Default 30s."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                      rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                  scrapeTimeout:
                    description: "For jobs that set none, and at most scrapeInterval. Default 10s, or the interval if that is shorter."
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
                    description: "For workload identity."
                    type: object
                  shards:
                    description: "Targets are split by hash over this many Prometheus groups, up to 64. Default 1."
                    minimum: 0
                    type: integer
                  tolerations:
                    description: "As in a pod."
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
                    description: "For an API server that can't reach pods. Default false."
                    type: boolean
                  labels:
                    additionalProperties:
                      type: string
                    description: "Extra labels of the pods."
                    type: object
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: "As in a pod."
                    type: object
                  podTemplate:
                    description: "A partial pod template, merged last as by kubectl patch."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  port:
                    description: "Where it listens. Choose one that the API server may reach, and with hostNetwork one that is free on the node. Default 6443."
                    minimum: 0
                    type: integer
                  priorityClassName:
                    description: "As in a pod."
                    type: string
                  resources:
                    description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                    description: "For workload identity."
                    type: object
                  tolerations:
                    description: "As in a pod."
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
              recommended:
                description: "Switches on every group of default alerts, the jobs probes and coreDns, and dropRarelyUsed. Each of those can still be set by itself, and that wins. Default false."
                type: boolean
              storage:
                description: "Prometheus's volumes, and a bucket for the long term."
                properties:
                  azure:
                    description: "For the backend azure."
                    properties:
                      containerName:
                        description: Required.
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
                            description: "A Secret whose key ca.crt holds the endpoint's authority. Not with insecure."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                              rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                          expectContinueTimeout:
                            description: "As in Thanos's bucket file."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          idleConnTimeout:
                            description: "As in Thanos's bucket file."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          insecureSkipVerify:
                            description: "As in Thanos's bucket file."
                            type: boolean
                          maxConnsPerHost:
                            description: "As in Thanos's bucket file."
                            type: integer
                          maxIdleConns:
                            description: "As in Thanos's bucket file."
                            type: integer
                          maxIdleConnsPerHost:
                            description: "As in Thanos's bucket file."
                            type: integer
                          responseHeaderTimeout:
                            description: "As in Thanos's bucket file."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          tlsHandshakeTimeout:
                            description: "As in Thanos's bucket file."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                        type: object
                      maxRetries:
                        description: "As in Thanos's bucket file."
                        type: integer
                      msiResource:
                        description: "A secret. Give it through the API, or in credentialsSecret."
                        type: string
                      prefix:
                        description: "A folder in the bucket, such as clusters/eu1."
                        type: string
                      storageAccountKey:
                        description: "A secret. Give it through the API, or in credentialsSecret."
                        type: string
                      storageAccountName:
                        description: Required.
                        type: string
                      userAssignedID:
                        description: "In place of storageAccountKey."
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: "storageAccountKey is a secret: put it in a Secret under that key, and name it in storage.credentialsSecret"
                      rule: "!has(self.storageAccountKey)"
                    - message: "msiResource is a secret: put it in a Secret under that key, and name it in storage.credentialsSecret"
                      rule: "!has(self.msiResource)"
                  backend:
                    description: "Only this backend's section may be set. All but filesystem, the default, upload to a bucket through Thanos."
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
                    description: "For the backend filesystem."
                    properties:
                      directory:
                        description: "Where the volume is mounted. Default /data."
                        type: string
                    type: object
                  gcs:
                    description: "For the backend gcs."
                    properties:
                      bucketName:
                        description: Required.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be the bare name, such as metrics, without a scheme, a folder or a space"
                          rule: "self.matches('^([^/[:space:]]+)?$')"
                      prefix:
                        description: "A folder in the bucket, such as clusters/eu1."
                        type: string
                      serviceAccount:
                        description: "A secret. Give it through the API, or in credentialsSecret."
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
                        description: "The Secret's name."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                          rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                    type: object
                  retentionPeriod:
                    description: "Of the volumes and the bucket, unless they have their own. At least 2h. Zero or absent means no time limit."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                      rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                  s3:
                    description: "For the backend s3."
                    properties:
                      accessKeyID:
                        description: "Goes with secretAccessKey."
                        type: string
                      bucketLookupType:
                        description: "auto (default), path or virtual-hosted."
                        type: string
                      bucketName:
                        description: Required.
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be the bare name, such as metrics, without a scheme, a folder or a space"
                          rule: "self.matches('^([^/[:space:]]+)?$')"
                      endpoint:
                        description: "Required. A host with an optional port, and no scheme."
                        type: string
                      http:
                        description: "The bucket client's settings. Zero or absent means Thanos's default."
                        properties:
                          caSecret:
                            description: "A Secret whose key ca.crt holds the endpoint's authority. Not with insecure."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                              rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                          expectContinueTimeout:
                            description: "As in Thanos's bucket file."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          idleConnTimeout:
                            description: "As in Thanos's bucket file."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          insecureSkipVerify:
                            description: "As in Thanos's bucket file."
                            type: boolean
                          maxConnsPerHost:
                            description: "As in Thanos's bucket file."
                            type: integer
                          maxIdleConns:
                            description: "As in Thanos's bucket file."
                            type: integer
                          maxIdleConnsPerHost:
                            description: "As in Thanos's bucket file."
                            type: integer
                          responseHeaderTimeout:
                            description: "As in Thanos's bucket file."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          tlsHandshakeTimeout:
                            description: "As in Thanos's bucket file."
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
                        description: "A folder in the bucket, such as clusters/eu1."
                        type: string
                      region:
                        description: "As in Thanos's bucket file."
                        type: string
                      secretAccessKey:
                        description: "A secret. Give it through the API, or in credentialsSecret."
                        type: string
                      signatureVersion:
                        description: "v4 (default) or v2."
                        type: string
                      sse:
                        description: "Server-side encryption."
                        properties:
                          kmsEncryptionContext:
                            description: "A secret. Give it through the API, or in credentialsSecret."
                            type: string
                          kmsKeyID:
                            description: "For SSE-KMS."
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
                    description: "For new volumes. Default: Kubernetes's default StorageClass."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  subPath:
                    description: "The folder of each Prometheus volume that holds the samples, such as prometheus-db. A change moves no data. Default: its root."
                    type: string
                  swift:
                    description: "For the backend swift."
                    properties:
                      authURL:
                        description: Required.
                        type: string
                      authVersion:
                        description: "0 detects the version."
                        type: integer
                      connectTimeout:
                        description: "As in Thanos's bucket file."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                          rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                      containerName:
                        description: Required.
                        type: string
                      domainID:
                        description: "As in Thanos's bucket file."
                        type: string
                      domainName:
                        description: "As in Thanos's bucket file."
                        type: string
                      maxRetries:
                        description: "As in Thanos's bucket file."
                        type: integer
                      password:
                        description: "A secret. Give it through the API, or in credentialsSecret."
                        type: string
                      prefix:
                        description: "A folder in the bucket, such as clusters/eu1."
                        type: string
                      projectDomainID:
                        description: "As in Thanos's bucket file."
                        type: string
                      projectDomainName:
                        description: "As in Thanos's bucket file."
                        type: string
                      projectID:
                        description: "As in Thanos's bucket file."
                        type: string
                      projectName:
                        description: "As in Thanos's bucket file."
                        type: string
                      regionName:
                        description: "As in Thanos's bucket file."
                        type: string
                      requestTimeout:
                        description: "As in Thanos's bucket file."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                          rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                      userDomainID:
                        description: "As in Thanos's bucket file."
                        type: string
                      userDomainName:
                        description: "As in Thanos's bucket file."
                        type: string
                      userID:
                        description: "As in Thanos's bucket file."
                        type: string
                      username:
                        description: "As in Thanos's bucket file."
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: "password is a secret: put it in a Secret under that key, and name it in storage.credentialsSecret"
                      rule: "!has(self.password)"
                  volumeSize:
                    description: "Of each Prometheus volume, at least 256Mi. It can grow but not shrink. Default 10Gi."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a Kubernetes quantity, such as 20Gi"
                      rule: "self.matches('^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$')"
                type: object
              suspend:
                description: "Pauses reconciling and config delivery. What runs keeps running. Default false."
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
                    description: "Thanos Compactor, which compacts the bucket and enforces its retention."
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: "Extra annotations of the pods."
                        type: object
                      enabled:
                        description: "Default true. Off leaves the bucket to another Compactor, and status says NotCompacted."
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
                        description: "As in a pod."
                        type: object
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        description: "As in a pod."
                        type: string
                      resources:
                        description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                            description: "Downsampled to five minutes."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          oneHour:
                            description: "Downsampled to an hour."
                            maxLength: 253
                            type: string
                            x-kubernetes-validations:
                            - message: "must be a number with a unit (ms, s, m, h, d, w or y), such as 30s or 15d"
                              rule: "self.matches('^([[:space:]]*(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)([nuµμm]?s|[mhdwy]))+)[[:space:]]*)?$')"
                          raw:
                            description: "The samples as they were scraped."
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
                        description: "For workload identity."
                        type: object
                      storageClass:
                        description: "Default: storage.storageClass."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                          rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                      tolerations:
                        description: "As in a pod."
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      volumeSize:
                        description: "Gives it a volume to work on, of at least 256Mi. Default: the node's disk."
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
                    description: "The part of Thanos Receive that keeps a day of the samples of a hub's members, and uploads them."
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
                        description: "As in a pod."
                        type: object
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        description: "As in a pod."
                        type: string
                      resources:
                        description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                        description: "For workload identity."
                        type: object
                      storageClass:
                        description: "Default: storage.storageClass."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                          rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                      tolerations:
                        description: "As in a pod."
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
                    description: "As in a pod."
                    type: object
                  podTemplate:
                    description: "A partial pod template, merged last as by kubectl patch."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  priorityClassName:
                    description: "As in a pod."
                    maxLength: 253
                    type: string
                    x-kubernetes-validations:
                    - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                      rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                  query:
                    description: "Thanos Query, which answers for all shards, replicas and the bucket."
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: "Extra annotations of the pods."
                        type: object
                      externalUrl:
                        description: "The http or https address at which people reach it, for links. It may have a port and a path, under which it then serves, but no user or query."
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
                        description: "An Ingress for grpcHostname."
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: "Of the Ingress."
                            type: object
                          className:
                            description: "Default: the default IngressClass."
                            type: string
                          enabled:
                            description: "Default false. The host must be a DNS name."
                            type: boolean
                          tlsSecret:
                            description: "A Secret with the host's certificate. Default: no TLS at the Ingress."
                            type: string
                        type: object
                      ingress:
                        description: "An Ingress for the host and path of externalUrl. It adds no authentication."
                        properties:
                          annotations:
                            additionalProperties:
                              type: string
                            description: "Of the Ingress."
                            type: object
                          className:
                            description: "Default: the default IngressClass."
                            type: string
                          enabled:
                            description: "Default false. The host must be a DNS name."
                            type: boolean
                          tlsSecret:
                            description: "A Secret with the host's certificate. Default: no TLS at the Ingress."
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
                        description: "As in a pod."
                        type: object
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        description: "As in a pod."
                        type: string
                      resources:
                        description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                        description: "For workload identity."
                        type: object
                      tolerations:
                        description: "As in a pod."
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                  resources:
                    description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                        description: "As in a pod."
                        type: object
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        description: "As in a pod."
                        type: string
                      resources:
                        description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                        description: "For workload identity."
                        type: object
                      tolerations:
                        description: "As in a pod."
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                  ruler:
                    description: "Thanos Ruler, which evaluates the rules where no Prometheus has all the data."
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
                        description: "As in a pod."
                        type: object
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        description: "As in a pod."
                        type: string
                      resources:
                        description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                        description: "For workload identity."
                        type: object
                      storageClass:
                        description: "Default: storage.storageClass."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                          rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                      tolerations:
                        description: "As in a pod."
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      volumeSize:
                        description: "At least 256Mi. Default: storage.volumeSize."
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
                    description: "For workload identity."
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
                        description: "As in a pod."
                        type: object
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        description: "As in a pod."
                        type: string
                      resources:
                        description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                        description: "For workload identity."
                        type: object
                      tolerations:
                        description: "As in a pod."
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                    type: object
                  store:
                    description: "Thanos Store Gateway, which reads the bucket."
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
                        description: "As in a pod."
                        type: object
                      podTemplate:
                        description: "A partial pod template, merged last as by kubectl patch."
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      priorityClassName:
                        description: "As in a pod."
                        type: string
                      resources:
                        description: "Requests and limits of the main container. Only prometheus-adapter has default requests, of 20m and 64Mi."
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
                        description: "For workload identity."
                        type: object
                      storageClass:
                        description: "Default: storage.storageClass."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a name of lower-case letters, digits, '-' and '.', with a letter or digit at both ends"
                          rule: "self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$')"
                      tolerations:
                        description: "As in a pod."
                        items:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        type: array
                      volumeSize:
                        description: "Gives each pod a volume for its cache, of at least 256Mi. Default: the node's disk."
                        maxLength: 253
                        type: string
                        x-kubernetes-validations:
                        - message: "must be a Kubernetes quantity, such as 20Gi"
                          rule: "self.matches('^([+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?)?$')"
                    type: object
                  tolerations:
                    description: "As in a pod."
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
                    description: "Lets the hub switch components on and off, and set the scrape interval. Each narthex join sets it anew. Default false."
                    type: boolean
                  proxyUrl:
                    description: "The http, https or socks5 proxy through which the hub is reached. Whoever may read the spec sees a password in it."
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
                    description: "Regexes, of up to 16 KiB. The metrics whose whole name matches one are not sent, even if they are kept."
                    items:
                      type: string
                    type: array
                  keep:
                    description: "Regexes, of up to 16 KiB. If there are any, only the metrics whose whole name matches one are sent."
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
