{{- $alerts := .Values.monitoring.alerts }}
{{- if $alerts.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "quatfarm.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "quatfarm.labels" (list . "monitoring") | fromYaml) ($alerts.labels | default dict) | toYaml | nindent 4 }}
{{- /* Each release watches its own farm. */}}
spec: {{- .Files.Get "files/alerts.yaml" | replace `namespace=~".*"` (printf "namespace=%q" .Release.Namespace) | replace "runbook_url: docs" (printf "runbook_url: %s" ($alerts.docsUrl | default "docs" | trimSuffix "/")) | fromYaml | toYaml | nindent 2 }}
{{- end }}
