{{/* The CLI and the built-in scrape job find the server's pods by these. */}}
{{- define "narthex.selector" -}}
app.kubernetes.io/name: narthex
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "narthex.labels" -}}
{{ include "narthex.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
{{- end }}

{{/* The metadata of an object in the release's namespace. Takes (list $ SUFFIX). */}}
{{- define "narthex.metadata" -}}
{{- $root := first . -}}
name: {{ print $root.Release.Name (last .) | quote }}
namespace: {{ $root.Release.Namespace | quote }}
labels: {{- include "narthex.labels" $root | nindent 2 }}
{{- end }}

{{/* The server's namespaces as a JSON list, the release's first. */}}
{{- define "narthex.namespaces" -}}
{{ prepend .Values.namespaces .Release.Namespace | uniq | toJson }}
{{- end }}

{{- define "narthex.image" -}}
{{- $image := .Values.image -}}
{{- $repository := $image.repository -}}
{{- with .Values.registry -}}
{{- $path := regexReplaceAll "^([^/]*[.:][^/]*|localhost)/" $repository "" -}}
{{- $repository = printf "%s/%s" (trimSuffix "/" .) $path -}}
{{- end -}}
{{- if $image.digest -}}
{{ $repository }}@{{ $image.digest }}
{{- else -}}
{{ $repository }}:{{ $image.tag | default .Chart.AppVersion }}
{{- end -}}
{{- end }}

{{/* What the pods of the server, the intake and the hook share. */}}
{{- define "narthex.pod" -}}
enableServiceLinks: false
securityContext: {{ toJson .Values.podSecurityContext }}
{{- range $field := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "narthex.container" -}}
name: narthex
image: {{ include "narthex.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* The value intake, as JSON. With --reuse-values, an upgrade from an earlier chart lacks its defaults. */}}
{{- define "narthex.intake" -}}
{{- $defaults := dict "service" (dict "type" "ClusterIP" "port" 11443) "tls" (dict) "syncInterval" "30s" "resources" (dict) -}}
{{ .Values.intake | default dict | deepCopy | mergeOverwrite $defaults | toJson }}
{{- end }}

{{- define "narthex.intakeUrl" -}}
{{- $intake := include "narthex.intake" . | fromJson -}}
{{ $intake.url | default (printf "https://%s-intake.%s.svc:%d" .Release.Name .Release.Namespace (int $intake.service.port)) }}
{{- end }}

{{- define "narthex.intakeSecret" -}}
{{ (include "narthex.intake" . | fromJson).tls.secretName | default (print .Release.Name "-intake-tls") }}
{{- end }}

{{/* A volume with the CAs that members trust. It is optional, so that its absence doesn't stop the server. */}}
{{- define "narthex.intakeCa" -}}
name: intake-ca
{{- if (include "narthex.intake" . | fromJson).tls.ca }}
configMap:
  name: {{ .Release.Name }}-intake-ca
{{- else }}
secret:
  secretName: {{ include "narthex.intakeSecret" . | quote }}
{{- end }}
  items: [{key: ca.crt, path: ca.crt}]
  optional: true
{{- end }}
