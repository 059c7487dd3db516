{{/* Each takes (list $ PART), where PART is "operator" or "server". */}}

{{- define "billet.name" -}}
{{ (first .).Release.Name }}-{{ last . }}
{{- end }}

{{- define "billet.labels" -}}
app.kubernetes.io/name: billet-{{ last . }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- end }}

{{- define "billet.metadata" -}}
name: {{ include "billet.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "billet.labels" . | nindent 2 }}
{{- end }}

{{/* A Deployment, up to the fields of its one container that differ between the parts. */}}
{{- define "billet.deployment" -}}
{{- $root := first . }}
{{- $part := index $root.Values (last .) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "billet.metadata" . | nindent 2 }}
spec:
  replicas: {{ $part.replicas }}
  selector:
    matchLabels:
      {{- include "billet.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "billet.labels" . | nindent 8 }}
      annotations: {{ toJson $part.podAnnotations }}
    spec:
      imagePullSecrets: {{ toJson $root.Values.image.pullSecrets }}
      nodeSelector: {{ toJson $part.nodeSelector }}
      tolerations: {{ toJson $part.tolerations }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ last . }}
          image: {{ printf "%s:%v" (required "set image.repository to where you pushed the image of deploy/Dockerfile" $root.Values.image.repository) ($root.Values.image.tag | default $root.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $root.Values.image.pullPolicy }}
          command: [/usr/local/bin/billet-{{ last . }}]
          resources: {{ toJson $part.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
{{- end }}
