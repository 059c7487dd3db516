{{- if .Values.kubevela.enabled }}
{{- range $path, $_ := .Files.Glob "kubevela/*.yaml" }}
{{- $definition := $.Files.Get $path | fromYaml }}
{{- $_ := set $definition.metadata "namespace" $.Values.kubevela.namespace }}
---
{{ toYaml $definition }}
{{- end }}
{{- end }}
