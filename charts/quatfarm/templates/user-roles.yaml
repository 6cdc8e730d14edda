{{- /* Kubernetes folds view into edit, and edit into admin. */}}
{{- range $role, $verbs := dict "view" (list "get" "list" "watch") "edit" (list "get" "list" "watch" "create" "update" "patch" "delete" "deletecollection") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "quatfarm.clusterName" $ }}-{{ $role }}
  labels:
    {{- include "quatfarm.labels" (list $ "roles") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  - {apiGroups: [quatfarm.dev], resources: [juliarenders], verbs: {{ toJson $verbs }}}
  - {apiGroups: [quatfarm.dev], resources: [resultpasses], resourceNames: [read{{ if eq $role "edit" }}, delete{{ end }}], verbs: [get, list]}
{{- end }}
