{{/* Short enough for any suffix to fit in a label. */}}
{{- define "quatfarm.name" -}}
{{- $name := contains "quatfarm" .Release.Name | ternary .Release.Name (printf "%s-quatfarm" .Release.Name) | replace "." "-" -}}
{{- $name = .Values.fullnameOverride | default $name -}}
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
{{- $root := first . -}}
{{- $release := dict "app.kubernetes.io/version" $root.Chart.AppVersion "app.kubernetes.io/managed-by" $root.Release.Service -}}
{{- merge (include "quatfarm.selector" . | fromYaml) $release ($root.Values.commonLabels | default dict) | toYaml -}}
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

{{/* Helm reads every number of a values file as a float, and would print 20270101 as 2.0270101e+07. */}}
{{- define "quatfarm.text" -}}
{{- if not (kindIs "float64" .) }}{{ . }}
{{- else if gt (maxf . (mulf . -1)) 9e15 }}{{ fail (printf "put quotes around the number %v, which has lost digits" .) }}
{{- else }}{{ toJson . }}
{{- end -}}
{{- end }}

{{- define "quatfarm.downloadPort" -}}
{{ .Values.downloads.port | default 10250 | int }}
{{- end }}

{{/* GKE may refuse a binding to system:authenticated, which there holds every Google account. */}}
{{- define "quatfarm.downloadSubjects" -}}
{{- $group := contains "-gke" .Capabilities.KubeVersion.Version | ternary "system:serviceaccounts" "system:authenticated" -}}
{{- $everyone := list (dict "apiGroup" "rbac.authorization.k8s.io" "kind" "Group" "name" $group) -}}
{{- kindIs "slice" .Values.downloads.subjects | ternary .Values.downloads.subjects $everyone | toJson -}}
{{- end }}
