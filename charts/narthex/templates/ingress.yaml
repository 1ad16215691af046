{{- with .Values.ingress }}
{{- if .enabled }}
# The console and the REST API. The probes and the metrics need no token, so they stay inside.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "narthex.metadata" (list $ "") | nindent 2 }}
  annotations: {{ merge (deepCopy (.annotations | default dict)) (dict "nginx.ingress.kubernetes.io/backend-protocol" "HTTPS") | toJson }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls:
    - hosts: [{{ required "ingress.host is required with ingress.enabled" .host | quote }}]
      {{- with .tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          {{- range $path, $type := dict "/" "Exact" "/ui" "Prefix" "/v1" "Prefix" "/openapi.json" "ImplementationSpecific" }}
          - path: {{ $path }}
            pathType: {{ $type }}
            backend: {service: {name: {{ quote $.Release.Name }}, port: {name: http}}}
          {{- end }}
{{- end }}
{{- end }}
