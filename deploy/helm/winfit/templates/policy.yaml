{{- $state := include "winfit.policyState" . }}
{{- if has $state (list "ours" "afterCRD") }}
{{- /* It is kept on uninstall, on a rollback, and when policy.create is turned off. */}}
{{- $metadata := dict "name" "default" "labels" (include "winfit.labels" . | fromYaml) "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- $policy := dict "apiVersion" "winfit.io/v1alpha1" "kind" "RuntimeClassPolicy" "metadata" $metadata "spec" (.Values.policy.spec | default dict) }}
{{- if eq $state "afterCRD" }}
{{- /* Helm validates a release's objects before it applies any, but a hook only when its turn comes. */}}
{{- $_ := include "winfit.makeOwnedHook" (dict "root" . "object" $policy "events" "post-install,post-upgrade") }}
{{- end }}
{{- toYaml $policy }}
{{- end }}
