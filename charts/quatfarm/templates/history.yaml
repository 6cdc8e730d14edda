{{- /* The operator fills it with the durations of recent renders. Helm leaves data that it did not write. */ -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "quatfarm.metadata" (list . "history") | nindent 2 }}
