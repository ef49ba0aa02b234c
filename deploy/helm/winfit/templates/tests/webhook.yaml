apiVersion: v1
kind: Pod
metadata:
  name: winfit-test
  namespace: {{ .Release.Namespace | quote }}
  # It has none of winfit's labels, which the Service selects on.
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  restartPolicy: Never
  serviceAccountName: winfit
  nodeSelector:
    {{- toYaml (merge (dict "kubernetes.io/os" "linux") .Values.nodeSelector) | nindent 4 }}
  {{- range $field := list "tolerations" "imagePullSecrets" }}
  {{- with get $.Values $field }}
  {{ $field }}:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: check
      image: {{ include "winfit.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args: [--check-webhook]
      resources:
        requests: {cpu: 10m, memory: 64Mi}
        limits: {memory: 128Mi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
