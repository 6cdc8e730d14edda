{{/* What the operator, the stitcher and the workers share. Each takes what those in _pods.tpl take. */}}

{{- define "quatfarm.daemon" -}}
{{ include "quatfarm.container" . }}
ports:
  - {name: metrics, containerPort: 9090}
  {{- if eq .component "stitcher" }}
  - {name: download, containerPort: {{ include "quatfarm.downloadPort" .root }}}
  {{- end }}
# A GPU worker serves nothing until it has compiled its shader and traced a test picture.
startupProbe:
  httpGet: {path: /healthz, port: metrics}
  periodSeconds: 1
  timeoutSeconds: 5
  failureThreshold: 120
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  periodSeconds: 2
  timeoutSeconds: 5
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  timeoutSeconds: 5
  failureThreshold: 6
{{- end }}

{{/* The Secret with this daemon's credentials for an outside NATS, if there is one. */}}
{{- define "quatfarm.outsideSecret" -}}
{{- $outside := .root.Values.nats.external -}}
{{- if $outside.url -}}
{{- if and $outside.existingSecret (not $outside.workerExistingSecret) -}}
{{- fail "set nats.external.workerExistingSecret too: workers should have a NATS user of their own" -}}
{{- end -}}
{{- eq .component "worker" | ternary $outside.workerExistingSecret $outside.existingSecret -}}
{{- end -}}
{{- end }}

{{- define "quatfarm.daemonEnv" -}}
{{- $values := .root.Values -}}
{{- $secret := include "quatfarm.secretName" .root | quote -}}
- name: QUATFARM_NAME
  valueFrom: {fieldRef: {fieldPath: metadata.name}}
- {name: QUATFARM_LISTEN, value: "{{ $values.listenAddress }}:9090"}
- {name: QUATFARM_LOG_FORMAT, value: {{ quote $values.log.format }}}
- {name: QUATFARM_LOG_LEVEL, value: {{ quote $values.log.level }}}
{{- if not $values.nats.external.url }}
{{- $user := eq .component "worker" | ternary "worker" "farm" }}
- {name: QUATFARM_NATS, value: "nats://{{ include "quatfarm.name" .root }}-nats:4222"}
- {name: QUATFARM_NATS_USER, value: {{ $user }}}
- name: QUATFARM_NATS_PASSWORD
  valueFrom: {secretKeyRef: {name: {{ $secret }}, key: {{ $user }}-password}}
{{- else }}
- {name: QUATFARM_NATS, value: {{ quote $values.nats.external.url }}}
{{- end }}
{{- with $outsideSecret := include "quatfarm.outsideSecret" . }}
{{- range list "user" "password" "token" }}
- name: QUATFARM_NATS_{{ upper . }}
  valueFrom: {secretKeyRef: {name: {{ quote $outsideSecret }}, key: {{ . }}, optional: true}}
{{- end }}
{{- if $values.nats.external.credsFile }}
- {name: QUATFARM_NATS_CREDS, value: /etc/nats/nats.creds}
{{- end }}
{{- if $values.nats.external.caFile }}
- {name: QUATFARM_NATS_CA, value: /etc/nats/ca.crt}
{{- end }}
{{- if $values.nats.external.clientCertificate }}
- {name: QUATFARM_NATS_CERT, value: /etc/nats/tls.crt}
- {name: QUATFARM_NATS_KEY, value: /etc/nats/tls.key}
{{- end }}
{{- end }}
{{- if ne .component "worker" }}
- name: QUATFARM_DOWNLOAD_KEY
  valueFrom: {secretKeyRef: {name: {{ $secret }}, key: download-key}}
{{- end }}
{{- include "quatfarm.ownEnv" . }}
{{- end }}

{{- define "quatfarm.daemonMounts" -}}
- {name: tmp, mountPath: /tmp}
{{- if include "quatfarm.outsideSecret" . }}
- {name: nats, mountPath: /etc/nats, readOnly: true}
{{- end }}
{{- include "quatfarm.items" .values.extraVolumeMounts }}
{{- end }}

{{- define "quatfarm.daemonVolumes" -}}
- {name: tmp, emptyDir: {sizeLimit: 256Mi}}
{{- with include "quatfarm.outsideSecret" . }}
- {name: nats, secret: {secretName: {{ quote . }}}}
{{- end }}
{{- include "quatfarm.items" .values.extraVolumes }}
{{- end }}

{{/* Takes flags with their values by namespace. */}}
{{- define "quatfarm.byNamespace" -}}
{{- range $flag, $values := . }}
{{- $entries := list }}
{{- range $namespace, $value := $values }}{{ $entries = append $entries (printf "%s=%s" $namespace (include "quatfarm.text" $value)) }}{{ end }}
{{- with $entries }}
- {{ printf "--%s=%s" $flag (join "," .) | quote }}
{{- end }}
{{- end }}
{{- end }}
