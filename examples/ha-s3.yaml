# Two replicas that upload to S3, with a year of history. Create the bucket first, and the Secret:
#   kubectl -n monitoring create secret generic s3-key --from-file=secretAccessKey=./key
apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata: {name: main, namespace: monitoring}
spec:
  mode: HighlyAvailable
  storage:
    backend: s3
    retentionPeriod: 365d
    volumeSize: 50Gi
    credentialsSecret: s3-key
    s3:
      endpoint: s3.example.test
      region: eu-west-1
      bucketName: metrics
      accessKeyID: my-key-id
  prometheus:
    externalLabels: {region: eu}
    resources:
      requests: {cpu: 500m, memory: 2Gi}
