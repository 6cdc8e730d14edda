{{- $account := printf "%s-operator" (include "quatfarm.name" .) }}
{{- $clusterRole := printf "%s-operator" (include "quatfarm.clusterName" .) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $clusterRole }}
  labels: {{- include "quatfarm.labels" (list . "operator") | nindent 4 }}
rules:
  # get and delete are for ttlSecondsAfterFinished.
  - {apiGroups: [quatfarm.dev], resources: [juliarenders], verbs: [list, watch, get, delete]}
  - {apiGroups: [quatfarm.dev], resources: [juliarenders/status], verbs: [patch]}
  - {apiGroups: [quatfarm.dev], resources: [resultpasses], resourceNames: [read, delete], verbs: [create, patch]}
  # Its uid tells this farm's unfinished work from another's in a shared store.
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [juliarenders.quatfarm.dev], verbs: [get]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $clusterRole }}
  labels: {{- include "quatfarm.labels" (list . "operator") | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $clusterRole }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "quatfarm.metadata" (list . "operator") | nindent 2 }}
rules:
  # RBAC cannot limit a plain create by name. It can limit the create of a server-side apply.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $account }}], verbs: [get, update]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [{{ include "quatfarm.name" . }}-history], verbs: [get, patch]}
  {{- with include "quatfarm.pools" . | fromYaml }}
  {{- $pools := keys . | sortAlpha | toJson }}
  - {apiGroups: [""], resources: [podtemplates], resourceNames: {{ $pools }}, verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments], resourceNames: {{ $pools }}, verbs: [list, watch, create, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "quatfarm.metadata" (list . "operator") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $account }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ .Release.Namespace | quote }}}
