{{- $resources := list "monitoringclusters" "gateways" "fleetmembers" }}
{{- $read := dict "resources" $resources "verbs" (list "get" "list" "watch") }}
{{- $write := dict "resources" $resources "verbs" (list "get" "list" "watch" "create" "update" "patch" "delete") }}
{{- $query := dict "resources" (list "monitoringclusters/queries") "verbs" (list "create") }}
{{- $silence := dict "resources" (list "monitoringclusters/silences") "verbs" (list "create" "delete") }}
{{- $roles := dict "viewer" (list $read) "querier" (list $query) "silencer" (list $silence) "admin" (list $write $query $silence) }}
{{- range $role, $rules := $roles }}
---
# Not aggregated to view, edit or admin: a cluster reaches beyond its namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $.Release.Name }}-{{ $role }}
  labels: {{- include "narthex.labels" $ | nindent 4 }}
rules:
  {{- range $rules }}
  - apiGroups: [narthex.dev]
    resources: {{ toJson .resources }}
    verbs: {{ toJson .verbs }}
  {{- end }}
{{- end }}
