{{- $read := list "get" "list" "watch" }}
{{- range $role, $verbs := dict "viewer" $read "admin" (concat $read (list "create" "update" "patch" "delete")) }}
---
# Not aggregated to view, edit or admin: a cluster reaches beyond its namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels: {{- include "narthex.labels" $ | nindent 4 }}
rules:
  - apiGroups: [narthex.dev]
    resources: [monitoringclusters, gateways, fleetmembers]
    verbs: {{ toJson $verbs }}
{{- end }}
