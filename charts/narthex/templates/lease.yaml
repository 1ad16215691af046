# The server would make this itself. As part of the release it goes with the release, after the server's rights do.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: narthex
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "narthex.labels" . | nindent 4 }}
