{{- /* The operator makes a Deployment of each template, and is the only one to set its replicas. */}}
{{- range $name, $pool := include "quatfarm.pools" . | fromYaml }}
{{- $pod := dict "root" $ "component" "worker" "values" $pool "labels" (dict "quatfarm.dev/pool" $pool.name) }}
{{- $rules := pick $pool "name" "minReplicas" "maxReplicas" "autoscale" "order" "secondsPerPod" "idleSeconds" "graceSeconds" "giveUpSeconds" "retrySeconds" }}
---
apiVersion: v1
kind: PodTemplate
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "quatfarm.labels" (list $ "worker") | nindent 4 }}
  annotations:
    quatfarm.dev/pool: {{ set $rules "gpu" (eq $pool.backend "gpu") | toJson | quote }}
template:
  metadata: {{- include "quatfarm.podMetadata" $pod | nindent 4 }}
  spec:
    {{- include "quatfarm.podSpec" $pod | nindent 4 }}
    terminationGracePeriodSeconds: 15
    containers:
      - {{- include "quatfarm.daemon" $pod | nindent 8 }}
        args:
          - worker
          - --backend={{ $pool.backend }}
          - --pool={{ $pool.name }}
          {{- if $pool.allowSoftwareGpu }}
          - --allow-software-gpu
          {{- end }}
        env:
          # Drivers keep compiled shaders there.
          - {name: XDG_CACHE_HOME, value: /tmp}
          - {name: XDG_RUNTIME_DIR, value: /tmp}
          {{- include "quatfarm.daemonEnv" $pod | nindent 10 }}
        volumeMounts: {{- include "quatfarm.daemonMounts" $pod | nindent 10 }}
    volumes: {{- include "quatfarm.daemonVolumes" $pod | nindent 6 }}
{{- end }}
