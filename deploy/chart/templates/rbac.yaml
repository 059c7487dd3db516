{{- if .Values.operator.enabled }}
{{- $operator := list $ "operator" }}
{{- $name := include "billet.name" $operator }}
{{- $objects := list }}
{{- $statuses := list }}
{{- range $path, $_ := .Files.Glob "crds/*.yaml" }}
{{- $plural := base $path | trimSuffix ".yaml" }}
{{- $objects = append $objects $plural }}
{{- $statuses = append $statuses (print $plural "/status") }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "billet.metadata" $operator | nindent 2 }}
  annotations: {{ toJson .Values.operator.serviceAccountAnnotations }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
rules:
  # patch sets the finalizer.
  - apiGroups: [billet.dev]
    resources: {{ toJson $objects }}
    verbs: [get, list, watch, patch]
  - apiGroups: [billet.dev]
    resources: {{ toJson $statuses }}
    verbs: [update]
  # Credentials are read one at a time. Only the metadata of connection Secrets is listed
  # and watched, but RBAC cannot say so.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [terraform.core.oam.dev]
    resources: [providers]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "billet.metadata" $operator | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [billet-operator]
    verbs: [get, update]
  # A change of leader is announced with the older kind of event.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
---
# For teams, through a RoleBinding in their namespace. It leaves out the status, which holds the claims.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "billet.name" (list $ "user") }}
rules:
  - apiGroups: [billet.dev]
    resources: {{ toJson $objects }}
    verbs: [get, list, watch, create, update, patch, delete]
{{- end }}
