{{- if not .Values.nats.external.url }}
{{- $name := printf "%s-nats" (include "quatfarm.name" .) }}
{{- $config := .Files.Get "files/nats.conf" }}
{{- $replicas := int (.Values.nats.replicas | default 1) }}
{{- $peers := printf "%s-peers" $name }}
{{- if gt $replicas 1 }}
{{- $config = print $config (.Files.Get "files/nats-cluster.conf") }}
{{- end }}
{{- if .Values.nats.tlsSecret }}
{{- $config = print $config (.Files.Get "files/nats-tls.conf") }}
{{- end }}
{{- $pod := dict "root" . "component" "nats" "values" .Values.nats "image" .Values.nats.image "annotations" (dict "checksum/config" (sha256sum $config)) -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "quatfarm.metadata" (list . "nats") | nindent 2 }}
data:
  nats.conf: | {{- $config | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "quatfarm.metadata" (list . "nats") | nindent 2 }}
  {{- with .Values.nats.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.nats.service.type }}
  selector: {{- include "quatfarm.selector" (list . "nats") | nindent 4 }}
  ports:
    - {name: client, port: 4222, targetPort: client}
---
{{- if eq $replicas 1 }}
# A StatefulSet's pod is not replaced while its node is lost.
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "quatfarm.metadata" (list . "nats") | nindent 2 }}
spec:
  replicas: 1
  # Two servers that do not know of each other would split the farm.
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
{{- else }}
apiVersion: v1
kind: Service
metadata: {{- include "quatfarm.metadata" (list . "nats-peers") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "quatfarm.selector" (list . "nats") | nindent 4 }}
  ports:
    - {name: cluster, port: 6222}
---
# The servers vote by name, so their names must last.
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "quatfarm.metadata" (list . "nats-peers") | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  serviceName: {{ $peers }}
  # None is ready until most have started.
  podManagementPolicy: Parallel
{{- end }}
  selector:
    matchLabels: {{- include "quatfarm.selector" (list . "nats") | nindent 6 }}
  template:
    metadata: {{- include "quatfarm.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "quatfarm.podSpec" $pod | nindent 6 }}
      containers:
        - {{- include "quatfarm.container" $pod | nindent 10 }}
          command: [nats-server, --config, /etc/nats/nats.conf]
          ports:
            - {name: client, containerPort: 4222}
            - {name: monitor, containerPort: 8222}
          env:
            {{- range list "farm" "worker" }}
            - name: RAW_{{ upper . }}_PASSWORD
              valueFrom: {secretKeyRef: {name: {{ include "quatfarm.secretName" $ | quote }}, key: {{ . }}-password}}
            # NATS parses a variable's value, and would take 12ab for a number.
            - {name: {{ upper . }}_PASSWORD, value: "'$(RAW_{{ upper . }}_PASSWORD)'"}
            {{- end }}
            {{- if gt $replicas 1 }}
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            {{- $routes := list }}
            {{- range until $replicas }}{{ $routes = append $routes (printf "'nats://farm:$(RAW_FARM_PASSWORD)@%s-%d.%s:6222'" $peers . $peers) }}{{ end }}
            - {name: ROUTES, value: "[{{ join ", " $routes }}]"}
            {{- end }}
            {{- include "quatfarm.ownEnv" $pod | nindent 12 }}
          startupProbe:
            httpGet: {path: /healthz, port: monitor}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: monitor}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
            - {name: data, mountPath: /data}
            {{- if .Values.nats.tlsSecret }}
            - {name: tls, mountPath: /etc/nats-tls, readOnly: true}
            {{- end }}
            {{- include "quatfarm.items" .Values.nats.extraVolumeMounts | indent 12 }}
      volumes:
        {{- with .Values.nats.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- include "quatfarm.items" .Values.nats.extraVolumes | indent 8 }}
        - {name: config, configMap: {name: {{ $name }}}}
        - name: data
          {{- with .Values.nats.volume.storageClassName }}
          # A new pod gets a new claim, so none ties it to a node or a zone.
          ephemeral:
            volumeClaimTemplate:
              spec:
                accessModes: [ReadWriteOnce]
                storageClassName: {{ quote . }}
                resources: {requests: {storage: {{ quote $.Values.nats.volume.size }}}}
          {{- else }}
          emptyDir: {sizeLimit: {{ quote .Values.nats.volume.size }}}
          {{- end }}
{{- end }}
