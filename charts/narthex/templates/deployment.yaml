{{- $intake := include "narthex.intake" . | fromJson -}}
{{- range $key := list "name" "instance" "managed-by" }}
{{- if hasKey $.Values.podLabels (print "app.kubernetes.io/" $key) }}
{{- fail (printf "podLabels: app.kubernetes.io/%s is Narthex's own; leave it out" $key) }}
{{- end }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "narthex.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "narthex.selector" . | nindent 6 }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {{ merge (include "narthex.selector" . | fromYaml) .Values.podLabels | toJson }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      {{- include "narthex.pod" . | nindent 6 }}
      # The shutdown delay, and then 25 s for calls in flight.
      terminationGracePeriodSeconds: 35
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "narthex.selector" . | nindent 14 }}
      containers:
        - {{ include "narthex.container" . | indent 10 | trim }}
          resources: {{ toJson .Values.resources }}
          args:
            - serve
            {{- range include "narthex.namespaces" . | fromJsonArray }}
            - --namespace={{ . }}
            {{- end }}
            - --cluster={{ .Values.cluster.name }}
            {{- with .Values.gateway }}
            - {{ print "--gateway=" . | quote }}
            {{- end }}
            {{- with .Values.registry }}
            - {{ print "--registry=" . | quote }}
            {{- end }}
            {{- range $component, $image := .Values.images }}
            - {{ print "--image=" $component "=" $image | quote }}
            {{- end }}
            - "--grpc-address=[::]:11090"
            - "--http-address=[::]:11080"
            - --tls-cert=/etc/narthex/tls/tls.crt
            - --tls-key=/etc/narthex/tls/tls.key
            - --authenticate
            {{- if .Values.clientCertificates.cluster }}
            - --cluster-client-ca
            {{- end }}
            {{- if .Values.clientCertificates.configMap }}
            - --client-ca=/etc/narthex/clients/ca.crt
            {{- end }}
            {{- range .Values.allowOrigins }}
            - {{ print "--allow-origin=" . | quote }}
            {{- end }}
            {{- if $intake.enabled }}
            - {{ print "--intake-url=" (include "narthex.intakeUrl" .) | quote }}
            - --intake-hub={{ $intake.hub | default .Values.cluster.name }}
            {{- if not $intake.tls.public }}
            - --intake-ca=/etc/narthex/intake/ca.crt
            {{- end }}
            {{- end }}
            - --shutdown-delay=5s
            - --log-format={{ .Values.log.format }}
          env:
            - name: RUST_LOG
              value: narthex={{ .Values.log.level }},warn
          ports:
            - {name: grpc, containerPort: 11090}
            - {name: http, containerPort: 11080}
          # The server answers once the API server does, and waits about a minute for that.
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          # A rollout in which nobody can lead stops. A pod that loses its leader later stays in the Service.
          readinessProbe:
            httpGet: {path: "/readyz?leader=once", port: http, scheme: HTTPS}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: tls, mountPath: /etc/narthex/tls, readOnly: true}
            {{- if .Values.clientCertificates.configMap }}
            - {name: clients, mountPath: /etc/narthex/clients, readOnly: true}
            {{- end }}
            {{- if $intake.enabled }}
            - {name: intake-ca, mountPath: /etc/narthex/intake, readOnly: true}
            {{- end }}
      volumes:
        - name: tls
          secret:
            secretName: {{ .Values.tls.secretName | default (print .Release.Name "-tls") | quote }}
        {{- with .Values.clientCertificates.configMap }}
        - name: clients
          configMap:
            name: {{ quote . }}
        {{- end }}
        {{- if $intake.enabled }}
        - {{ include "narthex.intakeCa" . | indent 10 | trim }}
        {{- end }}
