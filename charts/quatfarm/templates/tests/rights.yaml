{{- /* Not hooks, since `helm test --logs` takes every test hook for a pod. */}}
{{- $name := include "quatfarm.name" . }}
{{- range $kind, $role := dict "ClusterRole" (printf "%s-edit" (include "quatfarm.clusterName" .)) "Role" (printf "%s-downloads" $name) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "quatfarm.metadata" (list $ (printf "test-%s" (lower $kind))) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-test, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
