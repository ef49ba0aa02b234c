{{- /* A template, so that Helm upgrades it. It is kept on uninstall, with the policy that it holds. */}}
{{- $crd := .Files.Get "files/winfit.io_runtimeclasspolicies.yaml" | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- $_ := set $crd.metadata "labels" (include "winfit.labels" . | fromYaml) }}
{{- toYaml $crd }}
