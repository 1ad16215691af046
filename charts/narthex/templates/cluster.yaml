{{- if .Values.cluster.create }}
{{- $spec := deepCopy .Values.cluster.spec }}
{{- if and .Values.imagePullSecrets (not (hasKey $spec "imagePullSecrets")) }}
{{- $_ := set $spec "imagePullSecrets" .Values.imagePullSecrets }}
{{- end }}
apiVersion: narthex.dev/v1beta1
kind: MonitoringCluster
metadata:
  name: {{ .Values.cluster.name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "narthex.labels" . | nindent 4 }}
spec: {{- toYaml $spec | nindent 2 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- $own := include "narthex.metadata" (list . "-remove") | fromYaml }}
  {{- $hook := dict "helm.sh/hook" "pre-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
  {{- $given := dict "labels" .Values.cluster.uninstallLabels "annotations" .Values.cluster.uninstallAnnotations }}
  {{- mergeOverwrite (deepCopy $given) $own (dict "annotations" $hook) | toYaml | nindent 2 }}
spec:
  activeDeadlineSeconds: {{ .Values.cluster.uninstallSeconds | int }}
  backoffLimit: 2
  template:
    metadata:
      {{- $labels := dict "app.kubernetes.io/name" "narthex-remove" "app.kubernetes.io/instance" .Release.Name }}
      {{- mergeOverwrite (deepCopy $given) (dict "labels" $labels) | toYaml | nindent 6 }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      {{- include "narthex.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{ include "narthex.container" . | indent 10 | trim }}
          resources: {{ toJson .Values.resources }}
          args:
            - pre-delete
            - --cluster={{ .Values.cluster.name }}
            {{- range include "narthex.namespaces" . | fromJsonArray }}
            - --namespace={{ . }}
            {{- end }}
{{- else if .Values.cluster.spec }}
{{- fail "cluster.spec has no effect without cluster.create=true" }}
{{- end }}
