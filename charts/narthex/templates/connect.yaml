# Tells the CLI where the server is. Only an administrator can write a ClusterRole, so the CLI can trust it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-locate
  labels: {{- include "narthex.labels" . | nindent 4 }}
  annotations:
    narthex.dev/server-namespace: {{ .Release.Namespace | quote }}
rules:
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [{{ .Release.Name }}-locate]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "narthex.metadata" (list . "-connect") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ .Release.Name }}-connect]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
{{- with .Values.connect }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $.Release.Name }}-locate
  labels: {{- include "narthex.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $.Release.Name }}-locate}
subjects: {{ toJson . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "narthex.metadata" (list $ "-connect") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $.Release.Name }}-connect}
subjects: {{ toJson . }}
{{- end }}
