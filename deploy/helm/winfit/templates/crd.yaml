{{- /* A template, so that Helm upgrades it. It is kept on uninstall, with the policy that it holds. */}}
{{- $crd := .Files.Get "files/winfit.io_runtimeclasspolicies.yaml" | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- $_ := set $crd.metadata "labels" (include "winfit.labels" . | fromYaml) }}
{{- $state := include "winfit.crdState" . }}
{{- if eq $state "takeOver" }}
{{- /* Helm checks who owns an object, but not a hook. It never deletes a hook that is a CRD. */}}
{{- $_ := include "winfit.makeOwnedHook" (dict "root" . "object" $crd "events" "pre-install,pre-upgrade") }}
{{- end }}
{{- if ne $state "foreign" }}
{{- toYaml $crd }}
{{- end }}
