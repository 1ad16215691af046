{{- with .Values.teams }}
# Leads only to the server's own port, where each call is authenticated and authorised.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "narthex.metadata" (list $ "-teams") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ $.Release.Name }}-connect]
    verbs: [get]
  - apiGroups: [""]
    resources: [services/proxy]
    resourceNames: ["{{ $.Release.Name }}:grpc"]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "narthex.metadata" (list $ "-teams") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $.Release.Name }}-teams}
subjects: {{ toJson . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $.Release.Name }}-teams
  labels: {{- include "narthex.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $.Release.Name }}-locate}
subjects: {{ toJson . }}
{{- end }}
