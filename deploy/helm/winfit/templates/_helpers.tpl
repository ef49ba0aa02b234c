{{/* A cluster has one winfit, so names are fixed and do not follow the release. */}}

{{- define "winfit.selectorLabels" -}}
app.kubernetes.io/name: winfit
{{- end }}

{{- define "winfit.labels" -}}
{{ include "winfit.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | trunc 63 | quote }}
{{- end }}

{{/* The metadata of a namespaced object that is named winfit. */}}
{{- define "winfit.metadata" -}}
name: winfit
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "winfit.labels" . | nindent 2 }}
{{- end }}

{{- define "winfit.image" -}}
{{- with .Values.image }}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{- define "winfit.subject" -}}
subjects:
  - {kind: ServiceAccount, name: winfit, namespace: {{ .Release.Namespace | quote }}}
{{- end }}

{{- define "winfit.injectCA" -}}
{{- if .Values.certManager.enabled }}
annotations:
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/winfit
{{- end }}
{{- end }}

{{/* What both webhooks share. There is no caBundle: winfit or cert-manager writes it. */}}
{{- define "winfit.webhook" -}}
admissionReviewVersions: [v1]
sideEffects: None
timeoutSeconds: {{ .root.Values.webhook.timeoutSeconds }}
clientConfig:
  service:
    name: winfit
    namespace: {{ .root.Release.Namespace | quote }}
    port: {{ .root.Values.webhook.servicePort }}
    path: {{ .path }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ list "kube-system" .root.Release.Namespace | uniq | toJson }}
    - {key: winfit.io/skip, operator: NotIn, values: ["true"]}
{{- end }}
