apiVersion: v1
kind: Service
metadata:
  {{- include "winfit.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "winfit.selectorLabels" . | nindent 4 }}
  ports:
    - {name: webhook, port: {{ .Values.webhook.servicePort }}, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: metrics}
{{- if .Values.networkPolicy.enabled }}
---
# Egress stays open: pods may name any registry.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "winfit.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "winfit.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: webhook}]
      {{- with .Values.networkPolicy.webhookFrom }}
      from: {{ toJson . }}
      {{- end }}
    - ports: [{port: metrics}]
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
{{- end }}
