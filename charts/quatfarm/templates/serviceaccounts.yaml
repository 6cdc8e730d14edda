{{- range without (list "operator" "stitcher" "worker" "nats" "test") (empty .Values.nats.external.url | ternary "" "nats") }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "quatfarm.metadata" (list $ .) | nindent 2 }}
  {{- with and (eq . "stitcher") $.Values.stitcher.serviceAccountAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
