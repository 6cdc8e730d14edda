{{- $monitor := .Values.monitoring.podMonitor }}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "quatfarm.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "quatfarm.labels" (list . "monitoring") | fromYaml) ($monitor.labels | default dict) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- omit (include "quatfarm.selector" (list . "any") | fromYaml) "app.kubernetes.io/component" | toYaml | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [operator, stitcher, worker]}
  podMetricsEndpoints:
    - {port: metrics, interval: {{ quote $monitor.interval }}}
{{- end }}
