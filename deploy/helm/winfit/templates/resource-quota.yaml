{{- if and (.Values.resourceQuota).enabled .Values.priorityClassName }}
# GKE admits a pod of a system priority class only where a quota covers that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "winfit.metadata" . | nindent 2 }}
spec:
  # It is there to permit, not to limit.
  hard: {pods: "100"}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ quote .Values.priorityClassName }}]}
{{- end }}
