{{- $cloud := include "winfit.cloudLogin" . | fromYaml -}}
{{- $plugins := .Values.credentialProviders.providers -}}
{{- $providers := $plugins | default list -}}
{{- with $cloud.matchImages -}}
{{- $providers = append $providers (dict "name" "winfit-cloud-login" "apiVersion" "credentialprovider.kubelet.k8s.io/v1" "matchImages" . "env" ($cloud.env | default list) "defaultCacheDuration" "1h") -}}
{{- end -}}
{{- $metricsPort := .Values.metricsPort | default 8080 -}}
{{- $healthPort := .Values.healthPort | default 8081 -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "winfit.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- if .Values.hostNetwork }}
    # A node's ports hold one replica, so there may be no node for an extra one.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels:
      {{- include "winfit.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- toYaml (merge (include "winfit.labels" . | fromYaml) ($cloud.podLabels | default dict) .Values.podLabels) | nindent 8 }}
      {{- $annotations := deepCopy .Values.podAnnotations }}
      {{- if $providers }}
      {{- $_ := set $annotations "checksum/credential-providers" (toJson (list $providers $cloud) | sha256sum) }}
      {{- end }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: winfit
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      nodeSelector:
        {{- toYaml (merge (dict "kubernetes.io/os" "linux") .Values.nodeSelector) | nindent 8 }}
      {{- range $field := list "tolerations" "affinity" "imagePullSecrets" "initContainers" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "winfit.selectorLabels" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      # The image names its user by number. None is set here, so that OpenShift can choose.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: winfit
          image: {{ include "winfit.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --webhook-bind-address=:{{ .Values.webhook.port }}
            - --metrics-bind-address=:{{ $metricsPort }}
            - --health-probe-bind-address=:{{ $healthPort }}
            - --leader-elect=true
            - --lookup-timeout={{ .Values.lookupTimeout }}
            - --tag-refresh-after={{ .Values.tagRefreshAfter }}
            - --v={{ .Values.logVerbosity }}
            {{- if .Values.webhook.ownClasses }}
            - --webhook-own-classes
            {{- end }}
            {{- if .Values.webhook.systemNamespaces }}
            - --webhook-system-namespaces
            {{- end }}
            {{- if .Values.certManager.enabled }}
            - --cert-dir=/etc/winfit/tls
            {{- end }}
            {{- if $providers }}
            - --image-credential-provider-config=/etc/winfit/credential-providers/config.yaml
            - --image-credential-provider-bin-dir={{ list (ternary "/credential-providers" "" (not (empty $plugins))) (ternary "/" "" (hasKey $cloud "matchImages")) | compact | join ":" }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: GOMEMLIMIT, value: {{ quote .Values.goMemLimit }}}
            {{- with .Values.proxy }}
            {{- if or .httpProxy .httpsProxy }}
            {{- with .httpProxy }}
            - {name: HTTP_PROXY, value: {{ quote . }}}
            {{- end }}
            {{- with .httpsProxy }}
            - {name: HTTPS_PROXY, value: {{ quote . }}}
            {{- end }}
            - {name: NO_PROXY, value: {{ list "$(KUBERNETES_SERVICE_HOST)" $cloud.noProxy .noProxy | compact | join "," | quote }}}
            {{- end }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: webhook, containerPort: {{ .Values.webhook.port }}}
            - {name: metrics, containerPort: {{ $metricsPort }}}
            - {name: health, containerPort: {{ $healthPort }}}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            initialDelaySeconds: 15
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      {{- if or .Values.certManager.enabled $providers .Values.extraVolumes }}
          volumeMounts:
            {{- if .Values.certManager.enabled }}
            - {name: tls, mountPath: /etc/winfit/tls, readOnly: true}
            {{- end }}
            {{- if $providers }}
            - {name: credential-provider-config, mountPath: /etc/winfit/credential-providers, readOnly: true}
            {{- end }}
            {{- if $plugins }}
            - {name: credential-providers, mountPath: /credential-providers, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- if .Values.certManager.enabled }}
        - {name: tls, secret: {secretName: winfit-cert-manager}}
        {{- end }}
        {{- if $providers }}
        - {name: credential-provider-config, configMap: {name: winfit}}
        {{- end }}
        {{- if $plugins }}
        - name: credential-providers
          {{- toYaml (.Values.credentialProviders.volume | default (dict "emptyDir" dict)) | nindent 10 }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- end }}
{{- if $providers }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "winfit.metadata" . | nindent 2 }}
data:
  config.yaml: |
    apiVersion: kubelet.config.k8s.io/v1
    kind: CredentialProviderConfig
    providers:
      {{- toYaml $providers | nindent 6 }}
{{- end }}
{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "winfit.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "winfit.selectorLabels" . | nindent 6 }}
{{- end }}
