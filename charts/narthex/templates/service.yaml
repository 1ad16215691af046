apiVersion: v1
kind: Service
metadata:
  {{- include "narthex.metadata" (list . "") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "narthex.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 11090, targetPort: grpc}
    - {name: http, port: 11080, targetPort: http, appProtocol: https}
