apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "winfit.metadata" . | nindent 2 }}
  {{- $annotations := merge (deepCopy .Values.serviceAccount.annotations) ((include "winfit.cloudLogin" . | fromYaml).accountAnnotations | default dict) }}
  {{- if eq (include "winfit.policyState" .) "ours" }}
  {{- $_ := set $annotations "winfit.io/release-has-policy" "true" }}
  {{- end }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: winfit
  labels:
    {{- include "winfit.labels" . | nindent 4 }}
rules:
  - {apiGroups: [winfit.io], resources: [runtimeclasspolicies], verbs: [get, list, watch]}
  - {apiGroups: [winfit.io], resources: [runtimeclasspolicies/status], resourceNames: [default], verbs: [patch]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list, watch, create, update, delete]}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
  - {apiGroups: [""], resources: [namespaces, pods], verbs: [get, list, watch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [00-winfit], verbs: [get]}
  {{- if not .Values.certManager.enabled }}
  # To publish its CA.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [00-winfit]
    verbs: [list, watch, update]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [winfit]
    verbs: [list, watch, update]
  {{- end }}
  {{- if .Values.rbac.labelNodes }}
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
  {{- end }}
  # To see what would replace a stranded pod.
  - {apiGroups: [apps], resources: [replicasets, statefulsets], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  - {apiGroups: [""], resources: [replicationcontrollers], verbs: [get]}
  {{- if .Values.rbac.evictPods }}
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  {{- end }}
  {{- if .Values.pullSecrets.clusterWide }}
  - {apiGroups: [""], resources: [secrets, serviceaccounts], verbs: [get]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: winfit
  labels:
    {{- include "winfit.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: winfit}
{{ include "winfit.subject" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "winfit.metadata" . | nindent 2 }}
rules:
  # RBAC cannot limit a create to one name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [winfit], verbs: [get, update]}
  # The policy may name any pull secret here.
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  {{- if not .Values.certManager.enabled }}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [winfit-tls], verbs: [update]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "winfit.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: winfit}
{{ include "winfit.subject" . }}
{{- range .Values.pullSecrets.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: winfit-pull-secrets
  namespace: {{ quote . }}
  labels:
    {{- include "winfit.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [secrets, serviceaccounts], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: winfit-pull-secrets
  namespace: {{ quote . }}
  labels:
    {{- include "winfit.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: winfit-pull-secrets}
{{ include "winfit.subject" $ }}
{{- end }}
