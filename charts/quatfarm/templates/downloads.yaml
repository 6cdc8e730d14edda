{{- $name := include "quatfarm.name" . -}}
apiVersion: v1
kind: Service
metadata: {{- include "quatfarm.metadata" (list . "stitcher") | nindent 2 }}
spec:
  selector: {{- include "quatfarm.selector" (list . "stitcher") | nindent 4 }}
  ports:
    - {name: download, port: 8080, targetPort: download}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "quatfarm.metadata" (list . "downloads") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [services/proxy], resourceNames: ["{{ $name }}-stitcher:download"], verbs: [get, delete]}
{{- with include "quatfarm.downloadSubjects" . | fromJsonArray }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "quatfarm.metadata" (list $ "downloads") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-downloads}
subjects: {{- toYaml . | nindent 2 }}
{{- end }}
{{- if .Values.downloads.admissionPolicy }}
{{- $policy := printf "%s-downloads" (include "quatfarm.clusterName" .) }}
---
# The proxy strips the caller's credentials, so only the API server can ask RBAC about the caller.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $policy }}
  labels: {{- include "quatfarm.labels" (list . "downloads") | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CONNECT]
        resources: [services/proxy]
        resourceNames: ["{{ $name }}-stitcher:download"]
  variables:
    - {name: parts, expression: "object.path.split('/')"}
    - {name: renders, expression: "authorizer.group('quatfarm.dev').resource('juliarenders').namespace(variables.parts[2])"}
  validations:
    - expression: >-
        object.path.matches('^/(renders|remove)(/[a-z0-9][-a-z0-9.]*){1,4}$') && (variables.parts[1] == 'remove'
        ? variables.renders.check('delete')
        : size(variables.parts) == 3
        ? variables.renders.check('list')
        : variables.renders.name(variables.parts[3]).check('get')).allowed()
      reason: Forbidden
      message: only those who may list, get or delete a namespace's JuliaRenders may do so with its results
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $policy }}
  labels: {{- include "quatfarm.labels" (list . "downloads") | nindent 4 }}
spec:
  policyName: {{ $policy }}
  validationActions: [Deny]
{{- end }}
