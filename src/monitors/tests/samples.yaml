# Valid inputs that use every supported field. The property tests thin them out and mutate them.
parts:
  token: &token {name: keys, key: token}
  tls: &tls
    ca: {configMap: {name: keys, key: cert}}
    cert: {secret: {name: keys, key: cert}}
    keySecret: {name: keys, key: key}
    serverName: a
    insecureSkipVerify: true
    minVersion: TLS12
    maxVersion: TLS13
  proxy: &proxy {proxyUrl: "http://u:p@proxy:3128", noProxy: a, proxyConnectHeader: {X-Key: [*token]}}
  oauth2: &oauth2
    <<: *proxy
    clientId: {secret: {name: keys, key: user}}
    clientSecret: *token
    tokenUrl: https://a/token?b=%20
    scopes: [a]
    endpointParams: {a: b}
    tlsConfig: {serverName: a}
  rules: &rules
    - {sourceLabels: [a, b], separator: ",", regex: (.+), targetLabel: "a${1}", replacement: b}
    - {action: HashMod, sourceLabels: [a], modulus: 4, targetLabel: a}
    - {action: labelmap, regex: __meta_kubernetes_endpoint_(.+), replacement: $1}
    - {action: labeldrop, regex: a}
    - {action: keepequal, sourceLabels: [a], targetLabel: b, regex: (.*)}
    - {action: lowercase, sourceLabels: [a], targetLabel: b}
  ingestion: &ingestion
    sampleLimit: 1
    targetLimit: 1
    labelLimit: 1
    labelNameLengthLimit: 1
    labelValueLengthLimit: 1
    keepDroppedTargets: 1
    bodySizeLimit: 1.5MB
    scrapeProtocols: [PrometheusProto, PrometheusText1.0.0]
    fallbackScrapeProtocol: PrometheusText0.0.4
    scrapeClassicHistograms: true
    convertClassicHistogramsToNHCB: true
    nativeHistogramBucketLimit: 1
    nativeHistogramMinBucketFactor: 1100m
  request: &request
    scheme: HTTPS
    scrapeTimeout: 20s
    params: {a: [b]}
    honorLabels: true
    honorTimestamps: false
    trackTimestampsStaleness: true
    followRedirects: false
    relabelings: *rules
    metricRelabelings: [{action: drop, regex: a}]
  selection: &selection
    selector:
      matchLabels: {a.b/c: "1.2"}
      matchExpressions: [{key: a, operator: NotIn, values: ["", b]}, {key: b, operator: Exists}]
    namespaceSelector: {matchNames: [a], any: false}
ServiceMonitor:
  <<: [*ingestion, *selection]
  jobLabel: a
  targetLabels: [a]
  podTargetLabels: [a]
  attachMetadata: {node: true}
  selectorMechanism: RoleSelector
  serviceDiscoveryRole: Endpoints
  endpoints:
    - {<<: [*request, *proxy], port: a, path: /a, interval: 1m, enableHttp2: false, tlsConfig: *tls, oauth2: *oauth2}
    - {targetPort: 80, filterRunning: false, bearerTokenFile: /a, tlsConfig: {caFile: /a, certFile: /a, keyFile: /a}}
PodMonitor:
  <<: *selection
  podMetricsEndpoints:
    - {<<: *request, portNumber: 80, basicAuth: {username: *token, password: *token}}
    - {targetPort: a, authorization: {type: Token, credentials: *token}, proxyFromEnvironment: true}
Probe:
  <<: *ingestion
  jobName: a
  module: a
  params: [{name: a, values: [b]}]
  interval: 10s
  bearerTokenSecret: *token
  prober: {<<: *proxy, url: "[::1]:9115", scheme: https, path: /a}
  targets:
    staticConfig: {static: ["https://a/b"], labels: {a: b}, relabelingConfigs: *rules}
    ingress: *selection
ScrapeConfig:
  <<: *request
  jobName: a
  metricsPath: /a
  scrapeInterval: 1m
  enableCompression: false
  enableHTTP2: false
  nameValidationScheme: Legacy
  nameEscapingScheme: Dots
  staticConfigs: [{targets: ["a:1"], labels: {a: b}}]
  fileSDConfigs: [{files: [/a/*.json], refreshInterval: 1m}]
  httpSDConfigs: [{url: "http://a/b", refreshInterval: 1m, oauth2: *oauth2}]
  dnsSDConfigs: [{names: [a], type: A, port: 80, refreshInterval: 1m}]
  kubernetesSDConfigs:
    - role: EndpointSlice
      namespaces: {ownNamespace: true, names: [a]}
      attachMetadata: {node: true}
      selectors: [{role: Pod, label: "a=b,c notin (d, e),!f,g>1", field: "a!=b,c==d"}, {role: Service, label: a}]
    - {role: Node, apiServer: "https://a", authorization: {credentials: *token}, enableHTTP2: false}
PrometheusRule:
  groups:
    - name: a
      interval: 1m
      query_offset: 1m
      limit: 1
      labels: {a: b}
      partial_response_strategy: abort
      rules:
        - {record: "a:b", expr: 'sum by (a) (rate(b{c=~"d.+"}[5m]))', labels: {a: b}}
        - {alert: A, expr: up == 0, for: 1m, keep_firing_for: 1m, labels: {a: b}, annotations: {a: "{{ $labels.a }}"}}
    - {name: b, rules: [{record: a, expr: 1}]}
remoteWrite:
  - <<: *proxy
    url: https://a/push
    name: a
    remoteTimeout: 1m
    messageVersion: V2.0
    headers: {X-Scope-OrgID: a}
    sendExemplars: true
    sendNativeHistograms: true
    roundRobinDNS: true
    enableHTTP2: true
    writeRelabelConfigs: *rules
    tlsConfig: *tls
    authorization: {credentialsFile: /a}
    metadataConfig: {send: true, sendInterval: 1m, maxSamplesPerSend: 1}
    queueConfig: {capacity: 1, minShards: 1, maxShards: 2, maxSamplesPerSend: 1, batchSendDeadline: 1s, minBackoff: 1s,
                  maxBackoff: 2s, retryOnRateLimit: true, sampleAgeLimit: 1h}
  - url: http://b
    sigv4: {region: a, profile: a, roleArn: a, accessKey: *token, secretKey: *token, useFIPSSTSEndpoint: true}
additional:
  - job_name: a
    scrape_interval: 1m
    scrape_timeout: 1m
    scrape_failure_log_file: /a
    honor_labels: true
    sample_limit: 1
    always_scrape_classic_histograms: true
    native_histogram_min_bucket_factor: 1.1
    metric_name_validation_scheme: utf8
    metric_name_escaping_scheme: allow-utf-8
    enable_http2: false
    basic_auth: {username_file: /a, password: a}
    tls_config: {ca_file: /a, min_version: TLS12}
    proxy_url: socks5://a
    proxy_connect_header: {A: [b]}
    http_headers: {X-A: {values: [a], secrets: [b], files: [/a]}}
    static_configs: [{targets: ["a:1"]}]
    relabel_configs: [{source_labels: [a], target_label: b, regex: a}, {action: dropequal, target_label: a}]
    metric_relabel_configs: [{action: labelkeep, regex: a}]
  - job_name: b
    oauth2: {client_id: a, client_secret_file: /a, token_url: "http://a"}
    kubernetes_sd_configs: [{role: pod, kubeconfig_file: /a}, {role: node, api_server: "https://a", bearer_token: a}]
    dns_sd_configs: [{names: [a]}]
providers:
  azureSDConfigs:
  - {subscriptionID: a, tenantID: b, clientID: c, clientSecret: *token, environment: d, resourceGroup: e, port: 80}
  - {subscriptionID: a, authenticationMethod: ManagedIdentity, refreshInterval: 1d}
  consulSDConfigs:
  - {server: "a:8500", scheme: HTTPS, pathPrefix: /a, tokenRef: *token, datacenter: a, namespace: b, partition: c,
     services: [a], tags: [b], tagSeparator: ";", nodeMeta: {a: b}, filter: a, allowStale: false, tlsConfig: *tls}
  digitalOceanSDConfigs: [{authorization: {credentials: *token}, port: 80, enableHTTP2: false}]
  dockerSDConfigs:
  - {host: "unix:///run/docker.sock", hostNetworkingHost: a, matchFirstNetwork: false, filters: [{name: a, values: [b]}]}
  dockerSwarmSDConfigs: [{host: "tcp://a:2375", role: Tasks, port: 80}]
  ec2SDConfigs: [{region: a, accessKey: *token, secretKey: *token, roleARN: b, filters: [{name: a, values: [b]}], <<: *proxy}]
  eurekaSDConfigs: [{server: "http://a/eureka", oauth2: *oauth2}]
  gceSDConfigs: [{project: a, zone: b, filter: c, tagSeparator: ";", port: 80}]
  hetznerSDConfigs: [{role: robot, labelSelector: a, basicAuth: {username: *token, password: *token}}]
  ionosSDConfigs: [{datacenterID: a, authorization: {credentials: *token}}]
  kumaSDConfigs: [{server: "http://a", clientID: a, fetchTimeout: 1m}]
  lightSailSDConfigs: [{region: a, endpoint: "http://a", accessKey: *token, secretKey: *token, roleARN: b}]
  linodeSDConfigs: [{region: a, tagSeparator: ";", followRedirects: false}]
  nomadSDConfigs: [{server: "http://a:4646", namespace: a, region: b, tagSeparator: ";", allowStale: true}]
  openstackSDConfigs:
  - {role: LoadBalancer, region: a, identityEndpoint: "https://a", username: a, userid: b, password: *token, domainName: a,
     domainID: b, projectName: a, projectID: b, applicationCredentialName: a, applicationCredentialId: b,
     applicationCredentialSecret: *token, allTenants: true, availability: Internal, tlsConfig: *tls}
  ovhcloudSDConfigs:
  - {endpoint: ovh-eu, applicationKey: a, applicationSecret: *token, consumerKey: *token, service: DedicatedServer}
  - {applicationKey: a, applicationSecret: *token, consumerKey: *token, service: VPS}
  puppetDBSDConfigs: [{url: "https://a", query: b, includeParameters: true}]
  scalewaySDConfigs:
  - {role: Baremetal, projectID: 00000000-0000-4000-8000-000000000001, accessKey: SCW00000000000000000,
     secretKey: {name: keys, key: uuid}, apiURL: "https://a", zone: fr-par-1, nameFilter: a, tagsFilter: [b]}
