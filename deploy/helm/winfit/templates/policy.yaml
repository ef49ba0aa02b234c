{{- $state := include "winfit.policyState" . }}
{{- if has $state (list "ours" "afterCRD") }}
{{- $spec := .Values.policy.spec | default dict }}
{{- /* Helm 3 would drop a misspelt field, and a misspelt mode would enforce. */}}
{{- $fields := (first (.Files.Get "files/winfit.io_runtimeclasspolicies.yaml" | fromYaml).spec.versions).schema.openAPIV3Schema.properties.spec.properties }}
{{- range $field, $_ := $spec }}
{{- if not (hasKey $fields $field) }}
{{- fail (printf "policy.spec has no field %q; its fields are %s" $field (keys $fields | sortAlpha | join ", ")) }}
{{- end }}
{{- end }}
{{- /* It is kept on uninstall, on a rollback, and when policy.create is turned off. */}}
{{- $metadata := dict "name" "default" "labels" (include "winfit.labels" . | fromYaml) "annotations" (dict "helm.sh/resource-policy" "keep" "checksum/spec" (toJson $spec | sha256sum)) }}
{{- $policy := dict "apiVersion" "winfit.io/v1alpha1" "kind" "RuntimeClassPolicy" "metadata" $metadata "spec" $spec }}
{{- if eq $state "afterCRD" }}
{{- /* Helm validates a release's objects before it applies any, but a hook only when its turn comes. */}}
{{- $_ := include "winfit.makeOwnedHook" (dict "root" . "object" $policy "events" "post-install,post-upgrade") }}
{{- else }}
{{- $_ := include "winfit.checkAdoption" . }}
{{- end }}
{{- toYaml $policy }}
{{- end }}
