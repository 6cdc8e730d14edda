{{- /* `helm test` does what an editor of the farm's namespace would: it renders, downloads and removes a picture. */}}
{{- $name := include "quatfarm.name" . }}
{{- $pod := dict "root" . "component" "test" "values" (pick .Values.operator "resources" "nodeSelector" "tolerations") -}}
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
