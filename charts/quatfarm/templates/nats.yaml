{{- if not .Values.nats.external.url }}
{{- $name := printf "%s-nats" (include "quatfarm.name" .) }}
{{- $config := .Files.Get "files/nats.conf" }}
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
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "quatfarm.metadata" (list . "nats") | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ $name }}
  # Otherwise a pod that cannot start is never replaced by the upgrade that mends it.
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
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
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ quote .Values.nats.volume.size }}}}
        {{- with .Values.nats.volume.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
{{- end }}
