{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $ownNats := not .Values.nats.external.url }}
{{- /* OpenShift's DNS pods listen on 5353, and its policies see that port. */}}
{{- $dns := "{ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}, {port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]}" }}
{{- range $component := list "operator" "stitcher" "worker" }}
{{- /* The addresses of the API server, a bucket or an outside NATS are not known here. */}}
{{- $closed := and $ownNats (or (eq . "worker") (and (eq . "stitcher") (not $.Values.store.url) (not (contains "://" ($.Values.store.moveFrom | default ""))))) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "quatfarm.metadata" (list $ .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "quatfarm.selector" (list $ .) | nindent 6 }}
  policyTypes: [Ingress{{ if $closed }}, Egress{{ end }}]
  ingress:
    {{- with $policy.metricsFrom }}
    - ports: [{port: 9090}]
      from: {{ toJson . }}
    {{- end }}
    {{- if eq . "stitcher" }}
    - ports: [{port: {{ include "quatfarm.downloadPort" $ }}}]
      {{- with $policy.downloadsFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- end }}
  {{- if $closed }}
  egress:
    - {{ $dns }}
    - ports: [{port: 4222}]
      to:
        - podSelector:
            matchLabels: {{- include "quatfarm.selector" (list $ "nats") | nindent 14 }}
    {{- include "quatfarm.items" $policy.extraEgress | indent 4 }}
  {{- end }}
{{- end }}
{{- if $ownNats }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "quatfarm.metadata" (list . "nats") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "quatfarm.selector" (list . "nats") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 4222}]
      from:
        {{- range list "operator" "stitcher" "worker" }}
        - podSelector:
            matchLabels: {{- include "quatfarm.selector" (list $ .) | nindent 14 }}
        {{- end }}
        {{- range $policy.natsFrom }}
        - {{ toJson . }}
        {{- end }}
  {{- if gt (int (.Values.nats.replicas | default 1)) 1 }}
  {{- $peers := dict "podSelector" (dict "matchLabels" (include "quatfarm.selector" (list . "nats") | fromYaml)) | list | toJson }}
    - {ports: [{port: 6222}], from: {{ $peers }}}
  egress:
    - {{ $dns }}
    - {ports: [{port: 6222}], to: {{ $peers }}}
  {{- else if $policy.extraEgress }}
  egress:
  {{- end }}
    {{- include "quatfarm.items" $policy.extraEgress | indent 4 }}
{{- end }}
{{- end }}
