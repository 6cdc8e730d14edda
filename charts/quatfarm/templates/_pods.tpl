{{/* What all pods share. Each takes (dict "root" $ "component" NAME "values" ITS_VALUES). */}}

{{- define "quatfarm.podMetadata" -}}
{{- $labels := include "quatfarm.selector" (list .root .component) | fromYaml -}}
labels: {{- merge $labels (.labels | default dict) (.values.podLabels | default dict) (.root.Values.commonLabels | default dict) | toYaml | nindent 2 }}
{{- with merge (dict) (.annotations | default dict) (.values.podAnnotations | default dict) }}
annotations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "quatfarm.podSpec" -}}
serviceAccountName: {{ include "quatfarm.name" .root }}-{{ .component }}
automountServiceAccountToken: {{ has .component (list "operator" "test") }}
# Their variables start with a Service's name, so they could be read as QUATFARM_ flags.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
  fsGroupChangePolicy: OnRootMismatch
  {{- range $key, $id := .root.Values.podIdentity }}
  {{ $key }}: {{ int64 $id }}
  {{- end }}
{{- with .root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- $values := deepCopy .values }}
{{- if ne .component "worker" }}
{{- /* A pod on a lost node is replaced after 10 s, not Kubernetes' 300, unless the values say otherwise. */}}
{{- $tolerations := $values.tolerations | default list }}
{{- range $key := list "node.kubernetes.io/not-ready" "node.kubernetes.io/unreachable" }}
{{- if not (contains $key (toJson $tolerations)) }}
{{- $tolerations = append $tolerations (dict "key" $key "operator" "Exists" "effect" "NoExecute" "tolerationSeconds" 10) }}
{{- end }}
{{- end }}
{{- $_ := set $values "tolerations" $tolerations }}
{{- end }}
{{- /* Workers are not spread unless the values ask, so that idle nodes can go. */}}
{{- if and (not $values.topologySpreadConstraints) (gt (int $values.replicas) 1) }}
{{- $_ := set $values "topologySpreadConstraints" (list (dict "topologyKey" "kubernetes.io/hostname") (dict "topologyKey" "topology.kubernetes.io/zone")) }}
{{- end }}
{{- $siblings := dict "matchLabels" (merge (include "quatfarm.selector" (list .root .component) | fromYaml) (.labels | default dict)) }}
{{- range $constraint := $values.topologySpreadConstraints }}
{{- range $key, $value := dict "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" $siblings }}
{{- if not (hasKey $constraint $key) }}{{ $_ := set $constraint $key $value }}{{ end }}
{{- end }}
{{- end }}
{{- range $key := list "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" "runtimeClassName" "priorityClassName" }}
{{- with get $values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "quatfarm.container" -}}
{{- $image := .image | default .root.Values.image -}}
{{- $repository := required "set image.repository to the image that you built from the Dockerfile" $image.repository -}}
{{- $tag := include "quatfarm.text" ($image.tag | default .root.Chart.AppVersion) -}}
name: {{ .name | default .component }}
image: {{ printf "%s:%s@%s" $repository $tag ($image.digest | default "") | trimSuffix "@" | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
resources: {{ toJson .values.resources }}
# The operator quotes the last line of a failed worker's log.
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "quatfarm.ownEnv" -}}
{{- range $name, $value := .values.env }}
{{- if kindIs "map" $value }}
- {name: {{ quote $name }}, valueFrom: {{ toJson $value.valueFrom }}}
{{- else }}
- {name: {{ quote $name }}, value: {{ include "quatfarm.text" $value | quote }}}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes a list, to go on one that has begun. */}}
{{- define "quatfarm.items" -}}
{{- range . }}
- {{ toJson . }}
{{- end }}
{{- end }}
