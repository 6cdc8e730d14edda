{{/* What the stitcher shares with the container that moves its store. Each takes what those in _pods.tpl take. */}}

{{/* "volume" or a URL. */}}
{{- define "quatfarm.storeToMove" -}}
{{- $store := .root.Values.store -}}
{{- if not (has ($store.moveFrom | default "none") (list "none" ($store.url | default "volume"))) }}{{ $store.moveFrom }}{{ end -}}
{{- end }}

{{- define "quatfarm.storeClaim" -}}
{{- $store := .root.Values.store -}}
{{- if or (not $store.url) (eq (include "quatfarm.storeToMove" .) "volume") -}}
{{ $store.volume.existingClaim | default (printf "%s-images" (include "quatfarm.name" .root)) }}
{{- end -}}
{{- end }}

{{- define "quatfarm.storeAccess" -}}
{{- $store := .root.Values.store -}}
env:
  {{- include "quatfarm.daemonEnv" . | nindent 2 }}
  {{- if $store.cloudIdentity }}
  - {name: QUATFARM_CLOUD_IDENTITY, value: "true"}
  {{- end }}
  {{- if $store.caSecret }}
  - {name: SSL_CERT_DIR, value: "/etc/ssl/certs:/etc/store-ca"}
  {{- end }}
{{- with $store.existingSecret }}
envFrom:
  - secretRef: {name: {{ quote . }}}
{{- end }}
volumeMounts:
  {{- include "quatfarm.daemonMounts" . | nindent 2 }}
  {{- if include "quatfarm.storeClaim" . }}
  - {name: images, mountPath: /images}
  {{- end }}
  {{- if $store.caSecret }}
  - {name: store-ca, mountPath: /etc/store-ca, readOnly: true}
  {{- end }}
{{- end }}

{{/* A new store.url must say what becomes of the results in the old one. Takes (list STORE_VALUES RUNNING_DEPLOYMENT). */}}
{{- define "quatfarm.refuseToStrand" -}}
{{- $store := first . -}}
{{- range dig "spec" "template" "spec" "containers" list (last .) }}{{ range .args }}{{ if hasPrefix "--store=" . -}}
  {{- $old := eq . "--store=/images" | ternary "volume" (trimPrefix "--store=" .) -}}
  {{- if not (or (has $old (list ($store.url | default "volume") $store.moveFrom)) (eq ($store.moveFrom | default "") "none")) -}}
    {{- fail (printf "the store changes; set store.moveFrom=%s to bring its results along, or store.moveFrom=none to leave them" $old) -}}
  {{- end -}}
{{- end }}{{ end }}{{ end -}}
{{- end }}
