{{- $dashboards := .Values.monitoring.dashboards }}
{{- if $dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  # Several releases may put theirs into Grafana's namespace.
  name: {{ include (empty $dashboards.namespace | ternary "quatfarm.name" "quatfarm.clusterName") $ }}-dashboard-{{ base $path | trimSuffix ".json" }}
  namespace: {{ $dashboards.namespace | default $.Release.Namespace | quote }}
  labels: {{- merge (include "quatfarm.labels" (list $ "dashboard") | fromYaml) ($dashboards.labels | default dict) | toYaml | nindent 4 }}
  {{- with $dashboards.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  # The sidecar writes the keys of all charts into one folder.
  quatfarm-{{ base $path }}: | {{- $.Files.Get $path | trim | nindent 4 }}
{{- end }}
{{- end }}
