{{- /* A drain may always take one pod, and any that is not ready. With one node it could never take the second. */}}
{{- if and (ne (toString .Values.disruptionBudgets) "false") (ne (len (dig "items" list (lookup "v1" "Node" "" ""))) 1) }}
{{- range without (list "operator" "stitcher" "nats") (empty .Values.nats.external.url | ternary "" "nats") }}
{{- if gt (int (get $.Values .).replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "quatfarm.metadata" (list $ .) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "quatfarm.selector" (list $ .) | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}
