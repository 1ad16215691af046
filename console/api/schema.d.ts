// Written by scripts/generate.
export interface AddSilenceRequest {
  comment?: string;
  duration?: string;
  matchers?: Array<string>;
  starts?: string;
}
export interface AddSilenceResponse {
  silence?: Silence;
}
export interface Alert {
  annotations: Record<string, string>;
  labels: Record<string, string>;
  silencedBy: Array<string>;
  since: string;
  state: string;
}
export interface AlertOverride {
  for?: string;
  severity?: string;
  threshold?: number | "NaN" | "Infinity" | "-Infinity";
}
export interface Alerting {
  alertmanagerConfigs?: AlertmanagerConfigs;
  alertmanagers?: Array<AlertmanagerService>;
  annotations?: Record<string, string>;
  configSecret?: string;
  defaultAlerts?: DefaultAlerts;
  enabled?: boolean;
  externalUrl?: string;
  extraArgs?: Array<string>;
  ingress?: Ingress;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  podTemplate?: Record<string, unknown>;
  priorityClassName?: string;
  replicas?: number;
  resources?: Record<string, unknown>;
  retention?: string;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  storageClass?: string;
  subPath?: string;
  tolerations?: Array<Record<string, unknown>>;
  version?: string;
  volumeSize?: string;
}
export interface AlertmanagerConfigs {
  enabled?: boolean;
  matcherStrategy?: string;
  skipDefaultReceiver?: boolean;
}
export interface AlertmanagerService {
  authorization?: Record<string, unknown>;
  basicAuth?: Record<string, unknown>;
  name?: string;
  namespace?: string;
  pathPrefix?: string;
  port?: string;
  scheme?: string;
  tlsConfig?: Record<string, unknown>;
}
export interface Autoscaler {
  cpuUtilization?: number;
  maxReplicas?: number;
  minReplicas?: number;
  name?: string;
  query?: string;
  source?: QuerySource;
  target?: ScaleTarget;
  threshold?: string;
  type?: string;
}
export interface AzureStorage {
  containerName?: string;
  endpoint?: string;
  http?: BucketClient;
  maxRetries?: number;
  msiResource?: string;
  prefix?: string;
  storageAccountKey?: string;
  storageAccountName?: string;
  userAssignedID?: string;
}
export interface BucketClient {
  caSecret?: string;
  expectContinueTimeout?: string;
  idleConnTimeout?: string;
  insecureSkipVerify?: boolean;
  maxConnsPerHost?: number;
  maxIdleConns?: number;
  maxIdleConnsPerHost?: number;
  responseHeaderTimeout?: string;
  tlsHandshakeTimeout?: string;
}
export interface BuiltInJobs {
  apiServer?: boolean;
  cadvisor?: boolean;
  controllerManager?: SystemJob;
  coreDns?: SystemJob;
  dropRarelyUsed?: boolean;
  etcd?: SystemJob;
  kubeProxy?: SystemJob;
  kubelet?: boolean;
  metricRelabelings?: Record<string, unknown>;
  narthex?: boolean;
  probes?: boolean;
  prometheus?: boolean;
  scheduler?: SystemJob;
}
export type CheckNodeResponse = object;
export interface ClusterStatus {
  components: Array<ComponentStatus>;
  conditions: Array<Condition>;
  members?: MemberCounts;
  monitors?: MonitorCounts;
  name: string;
  namespace: string;
  problems: Array<string>;
  queryUrl: string;
  replicas: Array<ReplicaStatus>;
  revision: string;
  state: InstallState;
  version: string;
  writeUrl: string;
}
export interface Collectors {
  disabled?: Array<string>;
  enabled?: Array<string>;
}
export interface ComponentStatus {
  desiredReplicas: number;
  fix: string;
  message: string;
  name: string;
  ready: boolean;
  readyReplicas: number;
  reason: string;
}
export interface Condition {
  lastTransitionTime: string;
  message: string;
  observedGeneration: string;
  reason: string;
  status: string;
  type: string;
}
export interface Configuration {
  alerting?: Alerting;
  autoscalers?: Array<Autoscaler>;
  exporters?: Array<Exporter>;
  grafana?: Grafana;
  hub?: Hub;
  imagePullSecrets?: Array<string>;
  kubeStateMetrics?: KubeStateMetrics;
  mode?: string;
  monitors?: Monitors;
  nodeExporter?: NodeExporter;
  prometheus?: Prometheus;
  prometheusAdapter?: PrometheusAdapter;
  recommended?: boolean;
  storage?: Storage;
  suspend?: boolean;
  takeover?: Takeover;
  thanos?: Thanos;
  upstream?: Upstream;
}
export interface ConfigureClusterRequest {
  configuration?: Configuration;
  createOnly?: boolean;
  dryRun?: boolean;
  invitation?: string;
  replace?: boolean;
  revision?: string;
  uid?: string;
  updateMask?: string;
  warningsOnly?: boolean;
  yaml?: string;
}
export interface ConfigureClusterResponse {
  changes: Array<FieldChange>;
  effects?: Effects;
  revision: string;
}
export interface ConfigureMemberRequest {
  configuration?: MemberConfiguration;
  dryRun?: boolean;
  updateMask?: string;
}
export interface ConfigureMemberResponse {
  changes: Array<FieldChange>;
  warnings: Array<string>;
}
export interface CountSeriesResponse {
  continue: string;
  counts: Array<SeriesCount>;
  notes: Array<string>;
  partial: boolean;
  series: string;
  total: number;
}
export interface Dashboards {
  folderAnnotation?: string;
  namespaceSelector?: Record<string, unknown>;
}
export interface DefaultAlerts {
  disabled?: Array<string>;
  enabled?: boolean;
  groups?: Record<string, boolean>;
  labels?: Record<string, string>;
  overrides?: Record<string, AlertOverride>;
}
export interface DiffRevisionsResponse {
  changes: Array<FieldChange>;
  from: string;
  to: string;
}
export interface Effects {
  changed: Array<string>;
  created: Array<string>;
  dataLoss: Array<string>;
  deleted: Array<string>;
  restartedPods: Array<string>;
  warnings: Array<string>;
}
export interface Enforced {
  bodySizeLimit?: string;
  exemptions?: Array<Exemption>;
  ignoreNamespaceSelectors?: boolean;
  keepDroppedTargets?: number;
  labelLimit?: number;
  labelNameLengthLimit?: number;
  labelValueLengthLimit?: number;
  minInterval?: string;
  namespaceLabel?: string;
  overrideHonorLabels?: boolean;
  overrideHonorTimestamps?: boolean;
  sampleLimit?: number;
  targetLimit?: number;
}
export interface Error {
  code: number;
  details: Array<{ "@type": string; fieldViolations: Array<{ description: string; field: string }> }>;
  message: string;
}
export interface Exemption {
  kind?: string;
  name?: string;
  namespace?: string;
}
export type ExpireSilenceResponse = object;
export interface ExplainAlertRequest {
  labels?: Record<string, string>;
}
export interface ExplainAlertResponse {
  notes: Array<string>;
  notifications: Array<Notification>;
}
export interface ExplainMonitorResponse {
  monitor?: Monitor;
  steps: Array<Step>;
}
export interface Exporter {
  annotations?: Record<string, string>;
  args?: Array<string>;
  command?: Array<string>;
  enabled?: boolean;
  env?: Array<Record<string, unknown>>;
  extraArgs?: Array<string>;
  followPods?: Record<string, unknown>;
  hostNetwork?: boolean;
  image?: string;
  imagePullPolicy?: string;
  initContainers?: Array<Record<string, unknown>>;
  labels?: Record<string, string>;
  metricRelabelings?: Array<Record<string, unknown>>;
  name?: string;
  nodeSelector?: Record<string, string>;
  path?: string;
  podTemplate?: Record<string, unknown>;
  port?: number;
  priorityClassName?: string;
  relabelings?: Array<Record<string, unknown>>;
  resources?: Record<string, unknown>;
  scrapeInterval?: string;
  secrets?: Array<string>;
  securityContext?: Record<string, unknown>;
  serviceAccountAnnotations?: Record<string, string>;
  serviceAccountName?: string;
  shareProcessNamespace?: boolean;
  sidecars?: Array<Record<string, unknown>>;
  terminationGracePeriodSeconds?: number;
  tolerations?: Array<Record<string, unknown>>;
  volumeMounts?: Array<Record<string, unknown>>;
  volumes?: Array<Record<string, unknown>>;
}
export interface FailingRules {
  names: Array<string>;
}
export interface FieldChange {
  after: string;
  before: string;
  path: string;
}
export interface FilesystemStorage {
  directory?: string;
}
export interface GcsStorage {
  bucketName?: string;
  prefix?: string;
  serviceAccount?: string;
}
export interface GetCallerResponse {
  installNamespaces: Array<string>;
  name: string;
  namespace: string;
  rights?: Rights;
  user: string;
}
export interface GetClusterConfigurationResponse {
  configuration?: Configuration;
  revision: string;
  uid: string;
}
export interface GetClusterStatusResponse {
  status?: ClusterStatus;
}
export interface GetMemberResponse {
  member?: Member;
}
export interface Grafana {
  annotations?: Record<string, string>;
  dashboards?: Dashboards;
  dataSources?: Array<Record<string, unknown>>;
  enabled?: boolean;
  envFromSecret?: string;
  externalUrl?: string;
  extraArgs?: Array<string>;
  hostname?: string;
  ingress?: Ingress;
  ingressClassName?: string;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  plugins?: Array<string>;
  podTemplate?: Record<string, unknown>;
  priorityClassName?: string;
  resources?: Record<string, unknown>;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  settings?: Record<string, unknown>;
  storageClass?: string;
  tlsSecret?: string;
  tolerations?: Array<Record<string, unknown>>;
  version?: string;
  volumeSize?: string;
}
export interface Hub {
  enabled?: boolean;
  ingesters?: number;
  memberDefaults?: MemberSettings;
}
export interface Ingress {
  annotations?: Record<string, string>;
  className?: string;
  enabled?: boolean;
  tlsSecret?: string;
}
export type InstallState = "INSTALL_STATE_UNSPECIFIED" | "INSTALL_STATE_NOT_INSTALLED" | "INSTALL_STATE_UPDATING" | "INSTALL_STATE_INSTALLED" | "INSTALL_STATE_UNINSTALLING";
export interface InviteMemberRequest {
  ttl?: string;
}
export interface InviteMemberResponse {
  expires: string;
  notes: Array<string>;
  token: string;
}
export interface KubeStateMetrics {
  annotations?: Record<string, string>;
  enabled?: boolean;
  extraArgs?: Array<string>;
  labels?: Record<string, string>;
  metricAnnotationsAllowlist?: Array<string>;
  metricLabelsAllowlist?: Array<string>;
  nodeSelector?: Record<string, string>;
  podTemplate?: Record<string, unknown>;
  priorityClassName?: string;
  resources?: Record<string, unknown>;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  tolerations?: Array<Record<string, unknown>>;
  version?: string;
}
export interface Link {
  component: string;
  path: string;
  port: number;
  service: string;
  url: string;
}
export interface ListAlertsResponse {
  alerts: Array<Alert>;
  continue: string;
  notes: Array<string>;
  partial: boolean;
  total: number;
}
export interface ListClustersResponse {
  clusters: Array<ClusterStatus>;
}
export interface ListLinksResponse {
  links: Array<Link>;
}
export interface ListMembersResponse {
  continue: string;
  members: Array<Member>;
  total: number;
}
export interface ListMonitorNamespacesResponse {
  namespaces: Array<string>;
  notes: Array<string>;
}
export interface ListMonitorsResponse {
  ageSeconds: number;
  continue: string;
  monitors: Array<Monitor>;
  notes: Array<string>;
  total: number;
}
export interface ListRevisionsResponse {
  revisions: Array<Revision>;
}
export interface ListSilencesResponse {
  continue: string;
  notes: Array<string>;
  silences: Array<Silence>;
  total: number;
}
export interface ListTargetsResponse {
  continue: string;
  notes: Array<string>;
  partial: boolean;
  targets: Array<Target>;
  total: number;
}
export interface ListVolumesResponse {
  hasBucket: boolean;
  volumes: Array<Volume>;
}
export interface Member {
  cause: string;
  configuration?: MemberConfiguration;
  invitationExpires: string;
  lastRefusal?: MemberRefusal;
  lastSync: string;
  lastWrite: string;
  name: string;
  namespace: string;
  rate: string;
  report?: MemberReport;
  state: MemberState;
}
export interface MemberConfiguration {
  samplesPerSecond?: string;
  settings?: MemberSettings;
  suspend?: boolean;
}
export interface MemberCounts {
  behind: number;
  conflict: number;
  invited: number;
  refused: number;
  revoked: number;
  sending: number;
  silent: number;
  suspended: number;
  total: number;
  withdrawn: number;
}
export interface MemberRefusal {
  message: string;
  reason: string;
  time: string;
}
export interface MemberReport {
  managed: boolean;
  problems: Array<string>;
  state: string;
  version: string;
}
export interface MemberSettings {
  alerting?: boolean;
  drop?: Array<string>;
  keep?: Array<string>;
  kubeStateMetrics?: boolean;
  monitoring?: boolean;
  nodeExporter?: boolean;
  scrapeInterval?: string;
}
export type MemberState = "MEMBER_STATE_UNSPECIFIED" | "MEMBER_STATE_INVITED" | "MEMBER_STATE_SENDING" | "MEMBER_STATE_BEHIND" | "MEMBER_STATE_REFUSED" | "MEMBER_STATE_SILENT" | "MEMBER_STATE_SUSPENDED" | "MEMBER_STATE_WITHDRAWN" | "MEMBER_STATE_REVOKED" | "MEMBER_STATE_CONFLICT";
export interface Monitor {
  failingRules?: FailingRules;
  jobs: number;
  kind: string;
  message: string;
  name: string;
  namespace: string;
  rules: number;
  state: MonitorState;
  targets?: TargetCounts;
  trouble: string;
  warnings: Array<string>;
}
export interface MonitorCounts {
  active: number;
  rejected: number;
  stale: number;
}
export type MonitorState = "MONITOR_STATE_UNSPECIFIED" | "MONITOR_STATE_ACTIVE" | "MONITOR_STATE_STALE" | "MONITOR_STATE_REJECTED" | "MONITOR_STATE_NOT_SELECTED";
export interface Monitors {
  enforced?: Enforced;
  excluded?: Array<string>;
  fileAccessNamespaces?: Array<string>;
  kinds?: Record<string, unknown>;
  mergeJobs?: boolean;
  namespaceSelector?: Record<string, unknown>;
  scrapeClasses?: Array<Record<string, unknown>>;
  selectors?: Array<unknown>;
}
export interface NodeExporter {
  annotations?: Record<string, string>;
  collectors?: Collectors;
  enabled?: boolean;
  extraArgs?: Array<string>;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  podTemplate?: Record<string, unknown>;
  port?: number;
  priorityClassName?: string;
  resources?: Record<string, unknown>;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  tolerations?: Array<Record<string, unknown>>;
  version?: string;
}
export interface Notification {
  activeTimeIntervals: Array<string>;
  alertmanagerConfig: string;
  groupBy: Array<string>;
  integrations: Array<string>;
  muteTimeIntervals: Array<string>;
  receiver: string;
}
export interface Prometheus {
  additionalScrapeConfigsSecret?: string;
  alertRelabelings?: Array<Record<string, unknown>>;
  annotations?: Record<string, string>;
  enableAdminAPI?: boolean;
  enableFeatures?: Array<string>;
  enableRemoteWriteReceiver?: boolean;
  enabled?: boolean;
  evaluationInterval?: string;
  externalLabels?: Record<string, string>;
  externalUrl?: string;
  extraArgs?: Array<string>;
  ingress?: Ingress;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  outOfOrderTimeWindow?: string;
  podTemplate?: Record<string, unknown>;
  priorityClassName?: string;
  query?: QueryLimits;
  remoteRead?: Array<Record<string, unknown>>;
  remoteWrite?: Array<Record<string, unknown>>;
  replicas?: number;
  resources?: Record<string, unknown>;
  retention?: string;
  retentionSize?: string;
  scrape?: BuiltInJobs;
  scrapeInterval?: string;
  scrapeTimeout?: string;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  shards?: number;
  tolerations?: Array<Record<string, unknown>>;
  version?: string;
}
export interface PrometheusAdapter {
  annotations?: Record<string, string>;
  extraArgs?: Array<string>;
  hostNetwork?: boolean;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  podTemplate?: Record<string, unknown>;
  port?: number;
  priorityClassName?: string;
  resources?: Record<string, unknown>;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  tolerations?: Array<Record<string, unknown>>;
}
export interface QueryLimits {
  lookbackDelta?: string;
  maxConcurrency?: number;
  maxSamples?: number;
  timeout?: string;
}
export interface QueryResponse {
  end: number | "NaN" | "Infinity" | "-Infinity";
  series: Array<Series>;
  start: number | "NaN" | "Infinity" | "-Infinity";
  step: number | "NaN" | "Infinity" | "-Infinity";
  text: string;
  type: string;
  warnings: Array<string>;
}
export interface QuerySource {
  secret?: string;
  url?: string;
}
export type RemoveMemberResponse = object;
export interface ReplicaStatus {
  configLoaded: string;
  pod: string;
}
export interface Resolutions {
  fiveMinutes?: string;
  oneHour?: string;
  raw?: string;
}
export interface Revision {
  author: string;
  changedFields: Array<string>;
  revision: string;
  time: string;
}
export type RevokeMemberResponse = object;
export interface Rights {
  addSilences: boolean;
  create: boolean;
  createMembers: boolean;
  delete: boolean;
  deleteMembers: boolean;
  expireSilences: boolean;
  get: boolean;
  list: boolean;
  listMembers: boolean;
  query: boolean;
  update: boolean;
  updateMembers: boolean;
  watch: boolean;
}
export interface RollbackClusterRequest {
  dryRun?: boolean;
  revision?: string;
  toRevision?: string;
  uid?: string;
}
export interface RollbackClusterResponse {
  changes: Array<FieldChange>;
  effects?: Effects;
  revision: string;
  uid: string;
}
export interface S3Encryption {
  kmsEncryptionContext?: string;
  kmsKeyID?: string;
  type?: string;
}
export interface S3Storage {
  accessKeyID?: string;
  bucketLookupType?: string;
  bucketName?: string;
  endpoint?: string;
  http?: BucketClient;
  insecure?: boolean;
  prefix?: string;
  region?: string;
  secretAccessKey?: string;
  signatureVersion?: string;
  sse?: S3Encryption;
}
export interface ScaleTarget {
  kind?: string;
  name?: string;
}
export interface SecretKey {
  key?: string;
  name?: string;
}
export interface Series {
  labels: Record<string, string>;
  times: Array<number | "NaN" | "Infinity" | "-Infinity">;
  values: Array<number | "NaN" | "Infinity" | "-Infinity">;
}
export interface SeriesCount {
  job: string;
  monitor: string;
  series: string;
  targets: number;
}
export interface Silence {
  author: string;
  comment: string;
  ends: string;
  id: string;
  matchers: Array<string>;
  starts: string;
  state: string;
}
export interface Step {
  detail: string;
  fix: string;
  name: string;
  passed: boolean;
}
export interface Storage {
  azure?: AzureStorage;
  backend?: string;
  credentialsSecret?: string;
  filesystem?: FilesystemStorage;
  gcs?: GcsStorage;
  objstoreSecret?: SecretKey;
  retentionPeriod?: string;
  s3?: S3Storage;
  storageClass?: string;
  subPath?: string;
  swift?: SwiftStorage;
  volumeSize?: string;
}
export interface SurveyClusterResponse {
  alerts: Array<SurveyedAlert>;
  rules: Array<SurveyedRule>;
  targets: Array<SurveyedTarget>;
}
export interface SurveyedAlert {
  labels: Record<string, string>;
  state: string;
}
export interface SurveyedRule {
  group: string;
  health: string;
  name: string;
}
export interface SurveyedTarget {
  health: string;
  labels: Record<string, string>;
  scrapePool: string;
  scrapeUrl: string;
}
export interface SwiftStorage {
  authURL?: string;
  authVersion?: number;
  connectTimeout?: string;
  containerName?: string;
  domainID?: string;
  domainName?: string;
  maxRetries?: number;
  password?: string;
  prefix?: string;
  projectDomainID?: string;
  projectDomainName?: string;
  projectID?: string;
  projectName?: string;
  regionName?: string;
  requestTimeout?: string;
  userDomainID?: string;
  userDomainName?: string;
  userID?: string;
  username?: string;
}
export interface SystemJob {
  enabled?: boolean;
  endpoints?: Array<string>;
  port?: number;
  scheme?: string;
  tlsConfig?: Record<string, unknown>;
}
export interface Takeover {
  claims?: Record<string, string>;
  sideBySide?: boolean;
}
export interface Target {
  error: string;
  fix: string;
  health: string;
  labels: Record<string, string>;
  lastScrape: string;
  pod: string;
  scrapePool: string;
  scrapeSeconds: number | "NaN" | "Infinity" | "-Infinity";
  scrapeUrl: string;
}
export interface TargetCounts {
  total: number;
  up: number;
}
export interface Thanos {
  annotations?: Record<string, string>;
  compactor?: ThanosCompactor;
  extraArgs?: Array<string>;
  ingester?: ThanosIngester;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  podTemplate?: Record<string, unknown>;
  priorityClassName?: string;
  query?: ThanosQuery;
  resources?: Record<string, unknown>;
  router?: ThanosRouter;
  ruler?: ThanosRuler;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  sidecar?: ThanosSidecar;
  store?: ThanosStore;
  tolerations?: Array<Record<string, unknown>>;
  version?: string;
}
export interface ThanosCompactor {
  annotations?: Record<string, string>;
  enabled?: boolean;
  extraArgs?: Array<string>;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  podTemplate?: Record<string, unknown>;
  priorityClassName?: string;
  resources?: Record<string, unknown>;
  retention?: Resolutions;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  storageClass?: string;
  tolerations?: Array<Record<string, unknown>>;
  volumeSize?: string;
}
export interface ThanosIngester {
  annotations?: Record<string, string>;
  extraArgs?: Array<string>;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  podTemplate?: Record<string, unknown>;
  priorityClassName?: string;
  resources?: Record<string, unknown>;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  storageClass?: string;
  tolerations?: Array<Record<string, unknown>>;
  volumeSize?: string;
}
export interface ThanosQuery {
  annotations?: Record<string, string>;
  externalUrl?: string;
  extraArgs?: Array<string>;
  grpcHostname?: string;
  grpcIngress?: Ingress;
  ingress?: Ingress;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  podTemplate?: Record<string, unknown>;
  priorityClassName?: string;
  resources?: Record<string, unknown>;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  tolerations?: Array<Record<string, unknown>>;
}
export interface ThanosRouter {
  annotations?: Record<string, string>;
  extraArgs?: Array<string>;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  podTemplate?: Record<string, unknown>;
  priorityClassName?: string;
  resources?: Record<string, unknown>;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  tolerations?: Array<Record<string, unknown>>;
}
export interface ThanosRuler {
  annotations?: Record<string, string>;
  extraArgs?: Array<string>;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  podTemplate?: Record<string, unknown>;
  priorityClassName?: string;
  resources?: Record<string, unknown>;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  storageClass?: string;
  tolerations?: Array<Record<string, unknown>>;
  volumeSize?: string;
}
export interface ThanosSidecar {
  annotations?: Record<string, string>;
  extraArgs?: Array<string>;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  podTemplate?: Record<string, unknown>;
  priorityClassName?: string;
  resources?: Record<string, unknown>;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  tolerations?: Array<Record<string, unknown>>;
}
export interface ThanosStore {
  annotations?: Record<string, string>;
  extraArgs?: Array<string>;
  labels?: Record<string, string>;
  nodeSelector?: Record<string, string>;
  podTemplate?: Record<string, unknown>;
  priorityClassName?: string;
  resources?: Record<string, unknown>;
  secrets?: Array<string>;
  serviceAccountAnnotations?: Record<string, string>;
  storageClass?: string;
  tolerations?: Array<Record<string, unknown>>;
  volumeSize?: string;
}
export type UninstallClusterResponse = object;
export interface Upstream {
  managed?: boolean;
  proxyUrl?: string;
  tokenSecret?: string;
}
export interface Volume {
  claim: string;
  component: string;
  size: string;
}
export interface WatchClusterStatusResponse {
  status?: ClusterStatus;
}
export interface Calls {
  AddSilence: {
    request: { namespace: string; name: string } & AddSilenceRequest;
    reply: AddSilenceResponse;
  };
  CheckNode: {
    request: { namespace: string; name: string };
    reply: CheckNodeResponse;
  };
  ConfigureCluster: {
    request: { namespace: string; name: string } & ConfigureClusterRequest;
    reply: ConfigureClusterResponse;
  };
  ConfigureMember: {
    request: { namespace: string; member: string } & ConfigureMemberRequest;
    reply: ConfigureMemberResponse;
  };
  CountSeries: {
    request: { namespace: string; name: string; monitorNamespace?: string; limit?: number; continue?: string };
    reply: CountSeriesResponse;
  };
  DiffRevisions: {
    request: { namespace: string; name: string; from?: string; to?: string };
    reply: DiffRevisionsResponse;
  };
  ExpireSilence: {
    request: { namespace: string; name: string; id: string };
    reply: ExpireSilenceResponse;
  };
  ExplainAlert: {
    request: { namespace: string; name: string } & ExplainAlertRequest;
    reply: ExplainAlertResponse;
  };
  ExplainMonitor: {
    request: { namespace: string; name: string; monitor?: string };
    reply: ExplainMonitorResponse;
  };
  GetCaller: {
    request: { namespace?: string; name?: string };
    reply: GetCallerResponse;
  };
  GetClusterConfiguration: {
    request: { namespace: string; name: string };
    reply: GetClusterConfigurationResponse;
  };
  GetClusterStatus: {
    request: { namespace: string; name: string };
    reply: GetClusterStatusResponse;
  };
  GetMember: {
    request: { namespace: string; member: string };
    reply: GetMemberResponse;
  };
  InviteMember: {
    request: { namespace: string; member: string } & InviteMemberRequest;
    reply: InviteMemberResponse;
  };
  ListAlerts: {
    request: { namespace: string; name: string; state?: string; matchers?: Array<string>; search?: string; limit?: number; continue?: string };
    reply: ListAlertsResponse;
  };
  ListClusters: {
    request: { namespace?: string };
    reply: ListClustersResponse;
  };
  ListClustersByNamespace: {
    request: { namespace: string };
    reply: ListClustersResponse;
  };
  ListLinks: {
    request: { namespace: string; name: string };
    reply: ListLinksResponse;
  };
  ListMembers: {
    request: { namespace: string; states?: Array<MemberState>; search?: string; limit?: number; continue?: string };
    reply: ListMembersResponse;
  };
  ListMonitorNamespaces: {
    request: { namespace: string; name: string };
    reply: ListMonitorNamespacesResponse;
  };
  ListMonitors: {
    request: { namespace: string; name: string; monitorNamespace?: string; states?: Array<MonitorState>; unhealthy?: boolean; kind?: string; search?: string; limit?: number; continue?: string; maxAgeSeconds?: number };
    reply: ListMonitorsResponse;
  };
  ListRevisions: {
    request: { namespace: string; name: string };
    reply: ListRevisionsResponse;
  };
  ListSilences: {
    request: { namespace: string; name: string; expired?: boolean; search?: string; limit?: number; continue?: string };
    reply: ListSilencesResponse;
  };
  ListTargets: {
    request: { namespace: string; name: string; monitorNamespace?: string; monitor?: string; job?: string; health?: string; search?: string; limit?: number; continue?: string };
    reply: ListTargetsResponse;
  };
  ListVolumes: {
    request: { namespace: string; name: string };
    reply: ListVolumesResponse;
  };
  Query: {
    request: { namespace: string; name: string; query?: string; time?: string; range?: string; step?: string };
    reply: QueryResponse;
  };
  RemoveMember: {
    request: { namespace: string; member: string };
    reply: RemoveMemberResponse;
  };
  RevokeMember: {
    request: { namespace: string; member: string };
    reply: RevokeMemberResponse;
  };
  RollbackCluster: {
    request: { namespace: string; name: string } & RollbackClusterRequest;
    reply: RollbackClusterResponse;
  };
  SurveyCluster: {
    request: { namespace: string; name: string };
    reply: SurveyClusterResponse;
  };
  UninstallCluster: {
    request: { namespace: string; name: string; purge?: boolean };
    reply: UninstallClusterResponse;
  };
  WatchClusterStatus: {
    request: { namespace: string; name: string };
    reply: WatchClusterStatusResponse;
  };
}
