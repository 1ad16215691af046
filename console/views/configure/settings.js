// The settings that the form has. YAML has all.

/**
 * @typedef {object} Setting
 * @property {string} path
 * @property {string} label
 * @property {"text" | "number" | "switch" | "secret" | "secret file" | string[]} type A list gives the choices.
 * @property {string} [help]
 * @property {string} [standard] What holds when it is not set.
 */

const BACKENDS = ["filesystem", "s3", "gcs", "azure", "swift"];
const LINK = "Where people reach it. The console links to it.";

/**
 * A setting below `storage.BACKEND` shows only with that backend.
 * @param {Setting} setting
 */
export const backendOf = ({ path }) => BACKENDS.find((backend) => path.startsWith(`storage.${backend}.`));

/** @type {Record<string, Setting[]>} */
export const SECTIONS = {
  Prometheus: [
    {
      path: "mode",
      label: "Mode",
      type: ["AllInOne", "HighlyAvailable"],
      help: "HighlyAvailable runs several replicas.",
    },
    { path: "prometheus.scrapeInterval", label: "Scrape interval", type: "text", standard: "30s" },
    { path: "prometheus.shards", label: "Shards", type: "number", standard: "1", help: "More than one adds Thanos." },
    { path: "prometheus.externalUrl", label: "Prometheus's address", type: "text", help: LINK },
  ],
  Storage: [
    { path: "storage.backend", label: "Backend", type: BACKENDS, help: "A bucket adds Thanos. Set swift in YAML." },
    { path: "storage.retentionPeriod", label: "Retention", type: "text", help: "Such as 30d. 0 means no limit." },
    { path: "storage.volumeSize", label: "Volume size", type: "text", help: "For each replica, such as 20Gi." },
    { path: "storage.storageClass", label: "Storage class", type: "text", standard: "the default class" },
    { path: "storage.s3.endpoint", label: "Endpoint", type: "text" },
    { path: "storage.s3.region", label: "Region", type: "text" },
    { path: "storage.s3.bucketName", label: "Bucket", type: "text" },
    { path: "storage.s3.accessKeyID", label: "Access key ID", type: "text" },
    { path: "storage.s3.secretAccessKey", label: "Secret access key", type: "secret" },
    { path: "storage.gcs.bucketName", label: "Bucket", type: "text" },
    { path: "storage.gcs.serviceAccount", label: "Service account's key, as JSON", type: "secret file" },
    { path: "storage.azure.storageAccountName", label: "Storage account", type: "text" },
    { path: "storage.azure.containerName", label: "Container", type: "text" },
    { path: "storage.azure.storageAccountKey", label: "Account key", type: "secret" },
  ],
  Components: [
    { path: "alerting.enabled", label: "Alertmanager", type: "switch", help: "Routes alerts to people." },
    { path: "grafana.enabled", label: "Grafana", type: "switch", help: "With its dashboards." },
    { path: "nodeExporter.enabled", label: "node-exporter", type: "switch", help: "Metrics of each node." },
    { path: "kubeStateMetrics.enabled", label: "kube-state-metrics", type: "switch", help: "Metrics of objects." },
    { path: "alerting.externalUrl", label: "Alertmanager's address", type: "text", help: LINK },
    { path: "grafana.externalUrl", label: "Grafana's address", type: "text", help: LINK },
  ],
};
