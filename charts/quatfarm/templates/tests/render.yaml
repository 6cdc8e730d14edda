{{- /* `helm test` does what an editor of the farm's namespace would: it renders, downloads and removes a picture. */}}
{{- $name := include "quatfarm.name" . }}
{{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-weight" "-1" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $pod := dict "root" . "component" "test" "values" (pick .Values.operator "resources" "nodeSelector" "tolerations") -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "quatfarm.metadata" (list . "test") | nindent 2 }}
  annotations: {{ toJson $hook }}
{{- range $kind, $role := dict "ClusterRole" (printf "%s-edit" (include "quatfarm.clusterName" .)) "Role" (printf "%s-downloads" $name) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "quatfarm.metadata" (list $ (printf "test-%s" (lower $kind))) | nindent 2 }}
  annotations: {{ toJson $hook }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-test, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}-test
  namespace: {{ .Release.Namespace | quote }}
  {{- include "quatfarm.podMetadata" (set $pod "annotations" (dict "helm.sh/hook" "test")) | nindent 2 }}
spec:
  {{- include "quatfarm.podSpec" $pod | nindent 2 }}
  restartPolicy: Never
  activeDeadlineSeconds: 900
  containers:
    - {{- include "quatfarm.container" $pod | nindent 6 }}
      workingDir: /tmp
      command: [/bin/sh, -exc]
      args:
        - |
          name=helm-test-$(date +%s)
          quatfarm init $name.yaml
          quatfarm submit $name.yaml --set image.width=320 --set image.height=180 --set ttlSecondsAfterFinished=60 --set activeDeadlineSeconds=900
          quatfarm get $name
          quatfarm rm $name --yes
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
  volumes:
    - {name: tmp, emptyDir: {sizeLimit: 16Mi}}
