{{- if not .Values.existingSecret }}
{{- $name := include "quatfarm.secretName" . }}
{{- $old := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "quatfarm.labels" (list . "secrets") | nindent 4 }}
data:
  {{- range list "download-key" "farm-password" "worker-password" }}
  {{ . }}: {{ get $old . | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
