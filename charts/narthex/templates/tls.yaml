{{- $tls := .Values.tls }}
{{- $service := printf "%s.%s.svc" .Release.Name .Release.Namespace }}
{{- $live := lookup "v1" "Secret" .Release.Namespace ($tls.secretName | default (print .Release.Name "-tls")) }}
{{- $data := dig "data" dict $live }}
{{- if not $tls.secretName }}
{{- if or $tls.ca $tls.serverName }}
{{- fail "tls.ca and tls.serverName describe your own certificate; set tls.secretName too" }}
{{- end }}
{{- $names := list .Release.Name (trimSuffix ".svc" $service) $service (print $service ".cluster.local") "localhost" }}
{{- $names = concat $names (sortAlpha $tls.dnsNames) | uniq }}
{{- if ne (dig "metadata" "annotations" "narthex.dev/names" "" $live) (join "," $names) }}
{{- $ca := genCA "narthex-ca" 3650 }}
{{- $made := genSignedCert "narthex" (list "127.0.0.1" "::1") $names 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $made.Cert) "tls.key" (b64enc $made.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "narthex.metadata" (list . "-tls") | nindent 2 }}
  annotations:
    narthex.dev/names: {{ join "," $names | quote }}
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
---
{{- end }}
# What a client needs to verify the server, without the right to read a Secret.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "narthex.metadata" (list . "-connect") | nindent 2 }}
data:
  serverName: {{ $tls.serverName | default $service | quote }}
  ca.crt: {{ $tls.ca | default (get $data "ca.crt" | b64dec) | quote }}
