{{- if .Values.operator.enabled }}
{{- $operator := list $ "operator" }}
{{- $env := .Values.operator.env }}
{{- if and .Values.server.enabled (not .Values.server.tlsSecret) }}
{{- $url := printf "http://%s.%s.svc:8080" (include "billet.name" (list $ "server")) .Release.Namespace }}
{{- $env = prepend $env (dict "name" "BILLET_SERVER" "value" $url) }}
{{- end }}
{{ include "billet.deployment" $operator }}
          args:
            - --leader-elect
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
            - {{ printf "--drift-interval=%v" .Values.operator.driftInterval | quote }}
            - {{ printf "--trusted-namespaces=%s" (join "," .Values.operator.trustedNamespaces) | quote }}
          env: {{ toJson $env }}
          envFrom: {{ toJson .Values.operator.envFrom }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
      serviceAccountName: {{ include "billet.name" $operator }}
      terminationGracePeriodSeconds: 40
{{- end }}
