# What kubectl winfit needs beside a team's rights in its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: winfit-reader
  labels:
    {{- include "winfit.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes, namespaces, persistentvolumes], verbs: [get, list]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get, list]}
  - {apiGroups: [storage.k8s.io], resources: [csinodes], verbs: [get, list]}
  - {apiGroups: [winfit.io], resources: [runtimeclasspolicies], verbs: [get, list]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [00-winfit], verbs: [get]}
{{- with .Values.rbac.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: winfit-reader
  labels:
    {{- include "winfit.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: winfit-reader}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
