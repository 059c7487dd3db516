{{- if .Values.server.enabled }}
{{- $server := list $ "server" }}
{{- with .Values.server }}
{{- $secret := required "set server.secret to a Secret with BILLET_DB and BILLET_ADMIN_TOKEN" .secret }}
{{ include "billet.deployment" $server }}
          args:
            - --site=/etc/billet/site
            - --listen=:8080
            {{- with .driver }}
            - {{ print "--driver=" . | quote }}
            {{- end }}
            {{- if ne .driver "sim" }}
            - --secrets=/var/lib/billet/secrets
            {{- end }}
            {{- if .tlsSecret }}
            - --tls-cert=/etc/billet/tls/tls.crt
            - --tls-key=/etc/billet/tls/tls.key
            {{- end }}
          env:
            {{- range list "BILLET_DB" "BILLET_ADMIN_TOKEN" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}}
            {{- end }}
            {{- range .env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: api, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /healthz, port: api, scheme: {{ if .tlsSecret }}HTTPS{{ else }}HTTP{{ end }}}
          volumeMounts:
            - {name: site, mountPath: /etc/billet/site, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- if ne .driver "sim" }}
            - {name: secrets, mountPath: /var/lib/billet}
            {{- end }}
            {{- if .tlsSecret }}
            - {name: tls, mountPath: /etc/billet/tls, readOnly: true}
            {{- end }}
            {{- range .volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      automountServiceAccountToken: false
      volumes:
        - name: site
          configMap: {name: {{ required "set server.siteConfigMap to a ConfigMap with the site's files" .siteConfigMap | quote }}}
        - {name: tmp, emptyDir: {}}
        {{- if ne .driver "sim" }}
        - name: secrets
          persistentVolumeClaim: {claimName: {{ required "with real drivers, set server.secretsClaim to a PersistentVolumeClaim" .secretsClaim | quote }}}
        {{- end }}
        {{- with .tlsSecret }}
        - name: tls
          secret: {secretName: {{ quote . }}}
        {{- end }}
        {{- range .volumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "billet.metadata" $server | nindent 2 }}
spec:
  selector:
    {{- include "billet.labels" $server | nindent 4 }}
  ports:
    - {name: api, port: 8080, targetPort: api}
{{- end }}
{{- end }}
