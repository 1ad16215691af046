{{- $intake := include "narthex.intake" . | fromJson }}
{{- if and $intake.tls.public $intake.tls.ca }}
{{- fail "intake.tls.ca has no effect with intake.tls.public; keep one" }}
{{- end }}
{{- if and $intake.enabled (not $intake.tls.secretName) }}
{{- $live := lookup "v1" "Secret" .Release.Namespace (include "narthex.intakeSecret" .) }}
{{- $data := dig "data" dict $live }}
{{- $known := dig "metadata" "annotations" "narthex.dev/names" "" $live }}
{{- $service := printf "%s-intake.%s.svc" .Release.Name .Release.Namespace }}
{{- $host := regexReplaceAll ":[0-9]+$" (include "narthex.intakeUrl" . | urlParse).host "" | trimAll "[]" }}
{{- /* Members go on dialling the address that they joined at, so no name is ever dropped. */}}
{{- $names := concat (splitList "," $known) (list $service (print $service ".cluster.local") $host) | compact | uniq }}
{{- if ne $known (join "," $names) }}
{{- $ca := dict }}
{{- if hasKey $data "ca.key" }}
{{- $ca = buildCustomCert (get $data "ca.crt") (get $data "ca.key") }}
{{- else }}
{{- $ca = genCA "narthex-intake-ca" 3650 }}
{{- end }}
{{- $addresses := list }}
{{- range $names }}
{{- if regexMatch "^[0-9.]+$|:" . }}
{{- $addresses = append $addresses . }}
{{- end }}
{{- end }}
{{- $hosts := list }}
{{- range $names }}
{{- if not (has . $addresses) }}
{{- $hosts = append $hosts . }}
{{- end }}
{{- end }}
{{- $made := genSignedCert "narthex-intake" $addresses $hosts 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "ca.key" (b64enc $ca.Key) "tls.crt" (b64enc $made.Cert) "tls.key" (b64enc $made.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "narthex.metadata" (list . "-intake-tls") | nindent 2 }}
  annotations:
    narthex.dev/names: {{ join "," $names | quote }}
    # Every member trusts this CA. With another, each would need a new invitation.
    helm.sh/resource-policy: keep
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
{{- end }}
{{- if and $intake.enabled $intake.tls.ca }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "narthex.metadata" (list . "-intake-ca") | nindent 2 }}
data:
  ca.crt: {{ $intake.tls.ca | quote }}
{{- end }}
