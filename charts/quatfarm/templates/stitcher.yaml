{{- $store := .Values.store }}
{{- $claim := $store.volume.existingClaim | default (printf "%s-images" (include "quatfarm.name" .)) }}
{{- $oneNode := and (not $store.url) (ne $store.volume.accessMode "ReadWriteMany") }}
{{- if and $oneNode (gt (int .Values.stitcher.replicas) 1) }}
{{- fail "more than one stitcher needs store.url, or store.volume.accessMode=ReadWriteMany" }}
{{- end }}
{{- $pod := dict "root" . "component" "stitcher" "values" .Values.stitcher -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "quatfarm.metadata" (list . "stitcher") | nindent 2 }}
spec:
  replicas: {{ .Values.stitcher.replicas }}
  {{- if $oneNode }}
  # The old pod must let go of the volume first.
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- end }}
  selector:
    matchLabels: {{- include "quatfarm.selector" (list . "stitcher") | nindent 6 }}
  template:
    metadata: {{- include "quatfarm.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "quatfarm.podSpec" $pod | nindent 6 }}
      containers:
        - {{- include "quatfarm.daemon" $pod | nindent 10 }}
          args:
            - stitcher
            - "--download-listen={{ .Values.listenAddress }}:8080"
            - {{ printf "--store=%s" ($store.url | default "/images") | quote }}
            {{- if $store.cloudIdentity }}
            - --cloud-identity
            {{- end }}
          env: {{- include "quatfarm.daemonEnv" $pod | nindent 12 }}
          {{- with $store.existingSecret }}
          envFrom:
            - secretRef: {name: {{ quote . }}}
          {{- end }}
          volumeMounts:
            {{- include "quatfarm.daemonMounts" $pod | nindent 12 }}
            {{- if not $store.url }}
            - {name: images, mountPath: /images}
            {{- end }}
      volumes:
        {{- include "quatfarm.daemonVolumes" $pod | nindent 8 }}
        {{- if not $store.url }}
        - {name: images, persistentVolumeClaim: {claimName: {{ quote $claim }}}}
        {{- end }}
{{- if not (or $store.url $store.volume.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "quatfarm.metadata" (list . "images") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false,Prune=false
spec:
  accessModes: [{{ $store.volume.accessMode }}]
  resources: {requests: {storage: {{ quote $store.volume.size }}}}
  {{- with $store.volume.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
