{{- if .Values.certManager.enabled }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "winfit.metadata" . | nindent 2 }}
spec:
  secretName: winfit-cert-manager
  dnsNames: [winfit.{{ .Release.Namespace }}.svc]
  issuerRef: {{ .Values.certManager.issuerRef | default (dict "kind" "Issuer" "name" "winfit") | toJson }}
{{- if not .Values.certManager.issuerRef }}
---
# A lasting CA, so that renewing the leaf does not change the caBundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "winfit.metadata" . | nindent 2 }}
spec:
  ca: {secretName: winfit-cert-manager-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: winfit-ca
  namespace: {{ .Release.Namespace | quote }}
spec:
  isCA: true
  commonName: winfit CA
  duration: 87600h
  secretName: winfit-cert-manager-ca
  issuerRef: {kind: Issuer, name: winfit-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: winfit-self-signed
  namespace: {{ .Release.Namespace | quote }}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
