{{/* What cloudLogin adds to the pod and its ServiceAccount, as YAML. */}}
{{- define "winfit.cloudLogin" -}}
{{- $login := .Values.cloudLogin | default dict }}
{{- $identity := $login.identity | default "" }}
{{- if eq ($login.provider | default "") "aws" }}
matchImages:
  - "*.dkr.ecr.*.amazonaws.com"
  - "*.dkr.ecr-fips.*.amazonaws.com"
  - "*.dkr.ecr.*.amazonaws.com.cn"
  - "*.dkr-ecr.*.on.aws"
  - "*.dkr-ecr-fips.*.on.aws"
  - "*.dkr-ecr.*.on.amazonwebservices.com.cn"
noProxy: 169.254.170.23,fd00:ec2::23,169.254.169.254
{{- with $identity }}
accountAnnotations: {eks.amazonaws.com/role-arn: {{ quote . }}}
{{- end }}
{{- else if eq ($login.provider | default "") "azure" }}
matchImages: ["*.azurecr.io", "*.azurecr.cn", "*.azurecr.us", "*.*.geo.azurecr.io", "*.*.geo.azurecr.cn", "*.*.geo.azurecr.us"]
noProxy: 169.254.169.254
{{- if $login.nodeIdentity }}
env: [{name: AZURE_CLIENT_ID, value: {{ quote $identity }}}]
{{- else }}
podLabels: {azure.workload.identity/use: "true"}
accountAnnotations: {azure.workload.identity/client-id: {{ required "cloudLogin.identity must be the client ID of a managed identity" $identity | quote }}}
{{- end }}
{{- else if eq ($login.provider | default "") "gcp" }}
matchImages: ["*.pkg.dev", "docker.*.rep.pkg.dev", gcr.io, "*.gcr.io"]
{{- with $identity }}
accountAnnotations: {iam.gke.io/gcp-service-account: {{ quote . }}}
{{- end }}
{{- else if $identity }}
{{- fail "cloudLogin.identity needs cloudLogin.provider: aws, azure or gcp" }}
{{- end }}
{{- end }}
