{{/*
The CRD and the policy outlive a release, so the chart looks at who owns them.
`helm template` sees no cluster, and renders as for an empty one.
*/}}

{{/* "true" if an object that was looked up belongs to this release. */}}
{{- define "winfit.owns" -}}
{{- $annotations := .object.metadata.annotations | default dict }}
{{- if and (eq (get $annotations "meta.helm.sh/release-name") .root.Release.Name) (eq (get $annotations "meta.helm.sh/release-namespace") .root.Release.Namespace) }}true{{ end }}
{{- end }}

{{/*
absent, ours, or one of two states for a CRD that another release left behind:
takeOver if server-side apply lets a hook rewrite it, and otherwise foreign.
*/}}
{{- define "winfit.crdState" -}}
{{- $crd := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "runtimeclasspolicies.winfit.io" }}
{{- if not $crd }}absent
{{- else if include "winfit.owns" (dict "root" . "object" $crd) }}ours
{{- else if include "winfit.appliedServerSide" (dict "root" . "object" $crd) }}takeOver
{{- else }}foreign
{{- end }}
{{- end }}

{{/* "true" if this is Helm 4, and Helm has applied an object that was looked up on the server's side. */}}
{{- define "winfit.appliedServerSide" -}}
{{- if semverCompare ">=4.0.0-0" .root.Capabilities.HelmVersion.Version }}
{{- range (.object.metadata).managedFields }}
{{- if and (eq .manager "helm") (eq .operation "Apply") }}true{{ end }}
{{- end }}
{{- end }}
{{- end }}

{{/* off, afterCRD (its kind is not served yet), ours (or absent), or foreign. */}}
{{- define "winfit.policyState" -}}
{{- if not (.Values.policy).create }}off
{{- else if and (eq (include "winfit.crdState" .) "absent") (not (.Capabilities.APIVersions.Has "winfit.io/v1alpha1")) }}afterCRD
{{- else }}
{{- $policy := lookup "winfit.io/v1alpha1" "RuntimeClassPolicy" "" "default" }}
{{- if or (not $policy) (include "winfit.owns" (dict "root" . "object" $policy)) }}ours{{ else }}foreign{{ end }}
{{- end }}
{{- end }}

{{/* Makes an object a hook that the release's next upgrade adopts as an ordinary object. */}}
{{- define "winfit.makeOwnedHook" -}}
{{- $_ := set .object.metadata.labels "app.kubernetes.io/managed-by" "Helm" }}
{{- $annotations := .object.metadata.annotations }}
{{- $_ := set $annotations "meta.helm.sh/release-name" .root.Release.Name }}
{{- $_ := set $annotations "meta.helm.sh/release-namespace" .root.Release.Namespace }}
{{- $_ := set $annotations "helm.sh/hook" .events }}
{{- /* With no policy named, a hook is deleted before each run. */}}
{{- $_ := set $annotations "helm.sh/hook-delete-policy" "hook-failed" }}
{{- end }}

{{/*
Without server-side apply, the upgrade that adopts a policy compares it with itself and changes nothing.
So that upgrade must ask for no change. The ServiceAccount records whether the last revision had the policy.
*/}}
{{- define "winfit.checkAdoption" -}}
{{- $live := lookup "winfit.io/v1alpha1" "RuntimeClassPolicy" "" "default" }}
{{- $account := lookup "v1" "ServiceAccount" .Release.Namespace "winfit" }}
{{- $adopted := dig "metadata" "annotations" "winfit.io/release-has-policy" "" $account }}
{{- if and $live $account (not $adopted) (not (include "winfit.appliedServerSide" (dict "root" . "object" $account))) }}
{{- $spec := .Values.policy.spec | default dict }}
{{- $recorded := dig "metadata" "annotations" "checksum/spec" "" $live }}
{{- $dropsFields := and $recorded (ne $recorded (toJson $spec | sha256sum)) }}
{{- if or $dropsFields (ne (toJson $live.spec) (toJson (mergeOverwrite (deepCopy $live.spec) $spec))) }}
{{- fail "Without server-side apply, as in Helm 3, Helm cannot change the policy in the upgrade that adopts it. Upgrade once with policy.spec as the cluster has it, and then change it." }}
{{- end }}
{{- end }}
{{- end }}
