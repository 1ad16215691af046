# The server's image. Build it from the Dockerfile, and push it where the nodes can pull it.
image:
  repository: narthex
  # Default: the chart's appVersion.
  tag: ""
  # Outranks the tag.
  digest: ""
  pullPolicy: IfNotPresent
# Names of Secrets, for the server and for the first cluster.
imagePullSecrets: []
# A mirror, as HOST[/PATH]. It replaces the registry of the server's image and of every default image.
registry: ""
# Whole images by component, such as prometheus: mirror.example.com/prometheus:v3.13.2
images: {}

# Namespaces, besides the release's, whose clusters this server runs. They must exist.
namespaces: []
# A Gateway that owns the default cluster and gives Grafana's default hostname.
gateway: ""

cluster:
  # Creates the default cluster with the chart, and removes it with the chart. Its volumes stay.
  create: false
  name: main
  spec: {}
  # How long the removal may take.
  uninstallSeconds: 280
  # For the Job that removes it, and its pod. A service mesh's sidecar would keep that pod from ending.
  uninstallLabels: {}
  uninstallAnnotations: {}

# Takes in the samples of other clusters, for a hub in the release's namespace. See docs/fleet.md.
intake:
  enabled: false
  # The address that members dial. Default: the intake's Service, which only this cluster reaches.
  url: ""
  # The MonitoringCluster that has hub.enabled. Default: cluster.name.
  hub: ""
  service:
    type: ClusterIP
    port: 11443
    # 0 leaves it to Kubernetes.
    nodePort: 0
    annotations: {}
  tls:
    # A Secret with tls.crt and tls.key. Without it the chart makes a CA and a certificate, and keeps them.
    secretName: ""
    # The CAs that members trust, as PEM. Default: the Secret's ca.crt.
    ca: ""
    # Members trust their system's CAs instead, as for an Ingress with a public certificate.
    public: false
  # How soon members hear of a change, up to 30s.
  syncInterval: 30s
  resources:
    requests:
      cpu: 50m
      memory: 128Mi

tls:
  # A Secret with tls.crt and tls.key. Without it the chart makes a certificate, and keeps it across upgrades.
  secretName: ""
  # With secretName: its CA as PEM, for the CLI. Default: the Secret's ca.crt at the time of the install or upgrade.
  ca: ""
  # With secretName: the name that the CLI expects in the certificate. Default: RELEASE.NAMESPACE.svc
  serverName: ""
  # Further DNS names for the chart's own certificate. Changing them replaces it and its CA.
  dnsNames: []

clientCertificates:
  # Accepts the client certificates that the API server accepts, such as the one in a kubeconfig.
  cluster: true
  # A ConfigMap whose ca.crt holds further CAs.
  configMap: ""

# Serves the console and the REST API. See docs/console.md.
ingress:
  enabled: false
  host: ""
  className: ""
  # A Secret with the host's certificate. Default: the controller's own.
  tlsSecret: ""
  annotations: {}

# Web origins whose pages may call REST, such as https://dashboard.example.com
allowOrigins: []
# RBAC subjects that may reach the server from a kubeconfig. They can port-forward to every pod in its namespace.
connect: []
# RBAC subjects that may reach the server's port alone, through the API server. What they may ask is up to their roles.
teams:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}

replicas: 2
service:
  type: ClusterIP
  annotations: {}
log:
  # text or json.
  format: json
  level: info
resources:
  requests:
    cpu: 50m
    # Callers can make a replica hold about 230 MiB, and monitors add to that. docs/security.md adds it up.
    # A memory limit, if you set one, must be at least this request.
    memory: 384Mi
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
# Set runAsUser and runAsGroup to null where the platform assigns them.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65534
  runAsGroup: 65534
  seccompProfile:
    type: RuntimeDefault
