apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata: {name: fleet, namespace: monitoring}
spec:
  mode: HighlyAvailable
  hub: {enabled: true, ingesters: 4}
  storage: {backend: gcs, gcs: {bucketName: fleet}}
  thanos:
    router: {resources: {requests: {cpu: 500m}}}
    ingester: {volumeSize: 50Gi, storageClass: fast}
