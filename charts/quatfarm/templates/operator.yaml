{{- $name := include "quatfarm.name" . }}
{{- $pod := dict "root" . "component" "operator" "values" .Values.operator -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "quatfarm.metadata" (list . "operator") | nindent 2 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels: {{- include "quatfarm.selector" (list . "operator") | nindent 6 }}
  template:
    metadata: {{- include "quatfarm.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "quatfarm.podSpec" $pod | nindent 6 }}
      containers:
        - {{- include "quatfarm.daemon" $pod | nindent 10 }}
          args:
            - operator
            - --lease={{ $name }}-operator
            - --history-configmap={{ $name }}-history
            - --download-service={{ $name }}-stitcher
            {{- with include "quatfarm.pools" . | fromYaml }}
            - --pools={{ keys . | sortAlpha | join "," }}
            {{- end }}
            - --max-gpu-seconds={{ int64 .Values.limits.maxGpuSeconds }}
            {{- $limits := .Values.limits }}
            {{- include "quatfarm.byNamespace" (dict "max-priority" $limits.maxPriority "max-workers" $limits.maxWorkers "quota-gigabytes" $limits.quotaGigabytes) | indent 12 }}
          env: {{- include "quatfarm.daemonEnv" $pod | nindent 12 }}
          volumeMounts: {{- include "quatfarm.daemonMounts" $pod | nindent 12 }}
      volumes: {{- include "quatfarm.daemonVolumes" $pod | nindent 8 }}
