{{- $intake := include "narthex.intake" . | fromJson }}
{{- if $intake.enabled }}
{{- $selector := dict "app.kubernetes.io/name" "narthex-intake" "app.kubernetes.io/instance" .Release.Name }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "narthex.metadata" (list . "-intake") | nindent 2 }}
---
# It faces other clusters, so it can read no Secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "narthex.metadata" (list . "-intake") | nindent 2 }}
rules:
  - apiGroups: [narthex.dev]
    resources: [fleetmembers]
    verbs: [get, list, watch, update]
  - apiGroups: [narthex.dev]
    resources: [fleetmembers/status]
    verbs: [patch]
  - apiGroups: [narthex.dev]
    resources: [monitoringclusters]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "narthex.metadata" (list . "-intake") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-intake}
subjects:
  - {kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ .Release.Name }}-intake}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "narthex.metadata" (list . "-intake") | nindent 2 }}
  {{- with $intake.service.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
spec:
  type: {{ $intake.service.type }}
  selector: {{ toJson $selector }}
  ports:
    - name: https
      port: {{ $intake.service.port }}
      targetPort: https
      appProtocol: https
      {{- with $intake.service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "narthex.metadata" (list . "-intake") | nindent 2 }}
spec:
  # A member's rate and state need one place that sees all its requests. While that is away, members keep their samples.
  replicas: 1
  selector:
    matchLabels: {{ toJson $selector }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {{ merge (deepCopy $selector) .Values.podLabels | toJson }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name }}-intake
      {{- include "narthex.pod" . | nindent 6 }}
      containers:
        - {{ include "narthex.container" . | indent 10 | trim }}
          resources: {{ toJson $intake.resources }}
          args:
            - intake
            - --namespace={{ .Release.Namespace }}
            - --hub={{ $intake.hub | default .Values.cluster.name }}
            - "--address=[::]:11443"
            - "--metrics-address=[::]:11081"
            - --tls-cert=/etc/narthex/tls/tls.crt
            - --tls-key=/etc/narthex/tls/tls.key
            {{- if not $intake.tls.public }}
            - --ca=/etc/narthex/intake/ca.crt
            {{- end }}
            - {{ print "--sync-interval=" $intake.syncInterval | quote }}
            - --log-format={{ .Values.log.format }}
          env:
            - name: RUST_LOG
              value: narthex={{ .Values.log.level }},warn
          ports:
            - {name: https, containerPort: 11443}
            - {name: metrics, containerPort: 11081}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: tls, mountPath: /etc/narthex/tls, readOnly: true}
            - {name: intake-ca, mountPath: /etc/narthex/intake, readOnly: true}
      volumes:
        - name: tls
          secret:
            secretName: {{ include "narthex.intakeSecret" . | quote }}
            items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
        - {{ include "narthex.intakeCa" . | indent 10 | trim }}
{{- else if or $intake.url $intake.hub $intake.tls.secretName }}
{{- fail "intake.url, intake.hub and intake.tls have no effect without intake.enabled=true" }}
{{- end }}
