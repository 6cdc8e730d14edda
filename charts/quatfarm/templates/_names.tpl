{{/* Short enough for any suffix to fit in a label. */}}
{{- define "quatfarm.name" -}}
{{- $name := contains "quatfarm" .Release.Name | ternary .Release.Name (printf "%s-quatfarm" .Release.Name) | replace "." "-" -}}
{{- if not (regexMatch "^[a-z]" $name) }}{{ $name = printf "q%s" $name }}{{ end -}}
{{- if gt (len $name) 32 }}{{ $name = printf "%s-%s" (trunc 25 $name) (sha256sum $name | trunc 6) }}{{ end -}}
{{- $name -}}
{{- end }}

{{/* For what lies in no namespace. */}}
{{- define "quatfarm.clusterName" -}}
{{ include "quatfarm.name" . }}-{{ .Release.Namespace }}
{{- end }}

{{- define "quatfarm.secretName" -}}
{{ .Values.existingSecret | default (include "quatfarm.name" .) }}
{{- end }}

{{/* These take (list $ "component"). */}}
{{- define "quatfarm.selector" -}}
app.kubernetes.io/name: quatfarm
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "quatfarm.labels" -}}
{{ include "quatfarm.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "quatfarm.metadata" -}}
name: {{ include "quatfarm.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "quatfarm.labels" . | nindent 2 }}
{{- end }}

{{/* The pools that were not set to null, by the name of their PodTemplate and Deployment, as YAML. */}}
{{- define "quatfarm.pools" -}}
{{- $pools := dict -}}
{{- range $name, $own := .Values.pools }}{{ if $own -}}
  {{- $pool := deepCopy $.Values.poolDefaults -}}
  {{- range $key, $value := $own }}{{ $_ := set $pool $key $value }}{{ end -}}
  {{- range $key, $value := get $.Values.backendDefaults $own.backend -}}
    {{- if kindIs "invalid" (index $pool $key) }}{{ $_ := set $pool $key $value }}{{ end -}}
  {{- end -}}
  {{- if gt (int $pool.minReplicas) (int $pool.maxReplicas) -}}
    {{- fail (printf "pools.%s: minReplicas is above maxReplicas" $name) -}}
  {{- end -}}
  {{- $_ := set $pools (printf "%s-worker-%s" (include "quatfarm.name" $) $name) (set $pool "name" $name) -}}
{{- end }}{{ end -}}
{{- toYaml $pools -}}
{{- end }}
