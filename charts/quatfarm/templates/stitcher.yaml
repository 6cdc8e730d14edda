{{- $store := .Values.store }}
{{- $pod := dict "root" . "component" "stitcher" "values" .Values.stitcher }}
{{- $claim := include "quatfarm.storeClaim" $pod }}
{{- $place := $store.url | default "/images" }}
{{- if and $claim (ne $store.volume.accessMode "ReadWriteMany") (gt (int .Values.stitcher.replicas) 1) }}
{{- fail "more than one stitcher needs store.url and no move from the volume, or store.volume.accessMode=ReadWriteMany" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "quatfarm.metadata" (list . "stitcher") | nindent 2 }}
spec:
  replicas: {{ .Values.stitcher.replicas }}
  {{- $running := lookup "apps/v1" "Deployment" .Release.Namespace (printf "%s-stitcher" (include "quatfarm.name" .)) }}
  {{- include "quatfarm.refuseToStrand" (list $store $running) }}
  {{- if eq (dig "spec" "strategy" "rollingUpdate" "maxSurge" 0 $running | toString) "25%" }}
  {{- if include "quatfarm.storeToMove" $pod }}{{ fail "upgrade first, and move the store in a second step" }}{{ end }}
  # A server-side apply cannot remove Kubernetes' defaults. It owns them after this, and the next upgrade can.
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 100%}}
  {{- else }}
  # No old stitcher, which may have another store, runs beside a new one.
  strategy: {type: Recreate, rollingUpdate: null}
  {{- end }}
  selector:
    matchLabels: {{- include "quatfarm.selector" (list . "stitcher") | nindent 6 }}
  template:
    metadata: {{- include "quatfarm.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "quatfarm.podSpec" $pod | nindent 6 }}
      {{- with include "quatfarm.storeToMove" $pod }}
      initContainers:
        - {{- include "quatfarm.container" (merge (dict "name" "move") $pod) | nindent 10 }}
          args: [copy-store, --once, {{ eq . "volume" | ternary "/images" . | quote }}, {{ quote $place }}]
          {{- include "quatfarm.storeAccess" $pod | nindent 10 }}
      {{- end }}
      containers:
        - {{- include "quatfarm.daemon" $pod | nindent 10 }}
          args:
            - stitcher
            - "--download-listen={{ .Values.listenAddress }}:{{ include "quatfarm.downloadPort" . }}"
            - {{ printf "--store=%s" $place | quote }}
            {{- include "quatfarm.byNamespace" (dict "keep-days" $store.keepDays) | indent 12 }}
          {{- include "quatfarm.storeAccess" $pod | nindent 10 }}
      volumes:
        {{- include "quatfarm.daemonVolumes" $pod | nindent 8 }}
        {{- with $claim }}
        - {name: images, persistentVolumeClaim: {claimName: {{ quote . }}}}
        {{- end }}
        {{- with $store.caSecret }}
        - {name: store-ca, secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
        {{- end }}
{{- if and $claim (not $store.volume.existingClaim) }}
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
