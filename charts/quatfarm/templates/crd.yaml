{{- if .Values.crd.install }}
{{- /* Here and not in crds/, which Helm never upgrades. Deleting it would delete every render. */}}
{{- $crd := .Files.Get "files/juliarenders.yaml" | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Delete=false,Prune=false") }}
{{- toYaml $crd }}
{{- end }}
