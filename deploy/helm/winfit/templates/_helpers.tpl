{{/* A cluster has one winfit, so names are fixed and do not follow the release. */}}

{{/*
`helm upgrade --reuse-values` takes its defaults from the installed chart. So a
template must work without any value that the first release lacked.
*/}}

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

{{/* Without the first, AKS edits each namespaceSelector, and Helm's next apply conflicts with that. */}}
{{- define "winfit.webhookAnnotations" -}}
{{- $annotations := dict "admissions.enforcer/disabled" "true" }}
{{- if .Values.certManager.enabled }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/winfit" .Release.Namespace) }}
{{- end }}
{{- if not .Values.webhook.checkWorkloads }}
{{- /* So that kubectl winfit doctor does not miss the validating webhook. */}}
{{- $_ := set $annotations "winfit.io/no-workload-check" "true" }}
{{- end }}
{{- range $key, $value := .Values.webhook.annotations }}
{{- $_ := set $annotations $key (toString $value) }}
{{- end }}
{{- toYaml $annotations }}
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
      values: {{ list (ternary .root.Release.Namespace "kube-system" (default false .system)) .root.Release.Namespace | uniq | toJson }}
    - {key: winfit.io/skip, operator: NotIn, values: ["true"]}
{{- end }}
