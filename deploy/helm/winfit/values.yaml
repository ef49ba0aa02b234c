image:
  # No image is published yet: push one with `make image IMAGE=...` and name it here.
  repository: registry.example.com/winfit
  # The chart's appVersion if empty.
  tag: ""
  # Takes the place of the tag, such as sha256:...
  digest: ""
  pullPolicy: IfNotPresent
# For pulling winfit's own image, such as [{name: my-registry}].
imagePullSecrets: []

# The RuntimeClassPolicy. winfit changes nothing until there is one.
policy:
  # Create it, and keep it as `spec` says. A policy that this release did not create is left alone.
  # With Argo CD or Flux, leave this off and apply the policy as a file of its own.
  create: false
  # See docs/policy.md. An empty spec enforces.
  spec: {}

# Every replica admits pods. One of them also reconciles and repairs.
replicas: 2
# Sized for 5,000 nodes; see docs/performance.md. No CPU limit, since every pod would feel the throttling.
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 256Mi}
# GOMEMLIMIT, the soft limit of Go's heap. Keep it well below the memory limit.
goMemLimit: 160MiB
priorityClassName: system-cluster-critical
resourceQuota:
  # GKE creates no pod of that priority class without this.
  enabled: false
# For a control plane that cannot reach pods' addresses, as on EKS with another CNI. The three ports
# must then be free on the nodes, and the namespace's Pod Security level must be privileged.
hostNetwork: false
metricsPort: 8080
healthPort: 8081
# Added to kubernetes.io/os: linux.
nodeSelector: {}
# The default is for Rancher, which taints the Linux nodes of a Windows cluster.
tolerations:
  - {key: cattle.io/os, operator: Equal, value: linux, effect: NoSchedule}
affinity: {}
# If empty, replicas are spread over nodes and zones where that is possible.
topologySpreadConstraints: []
podDisruptionBudget:
  enabled: true
podLabels: {}
podAnnotations: {}
serviceAccount:
  annotations: {}

webhook:
  # What happens to a pod when no replica answers. Ignore admits it unplaced. Fail refuses it,
  # except in kube-system and winfit's own namespace, so winfit can always start again.
  failurePolicy: Ignore
  # Keep it above lookupTimeout.
  timeoutSeconds: 5
  # The port of the pods. A private GKE cluster must open it to the control plane.
  port: 9443
  # The port of the Service.
  servicePort: 443
  # Call winfit for pods that name a RuntimeClass too, as the policy's takeOver.classes needs.
  ownClasses: false
  # Call winfit in kube-system and openshift-* too, as the policy's includeNamespaces needs.
  # Those calls always fail open.
  systemNamespaces: false
  # Warn at `kubectl apply` of workloads that will not fit, and at `kubectl debug` of such an image.
  checkWorkloads: true
  # For both webhook configurations, beside admissions.enforcer/disabled: "true", which AKS needs.
  annotations: {}

# How long a pod waits for registries.
lookupTimeout: 3s
# The age at which a tag's cached answer is checked again.
tagRefreshAfter: 2s
# 1 logs every decision.
logVerbosity: 0

# Whose pull secrets winfit may read, to look up private images. By default, none but those in its
# own namespace. Whoever can reach the webhook can then learn the platforms of those images.
pullSecrets:
  # These namespaces must exist.
  namespaces: []
  clusterWide: false

rbac:
  # Needed by the policy's nodes.backfillBuildLabel.
  labelNodes: false
  # Needed by the policy's repair.evict.
  evictPods: true
  # Who gets the ClusterRole winfit-reader, and so may use kubectl winfit in a namespace that they can view.
  # These are RBAC subjects, such as {kind: Group, name: developers}.
  readers: []

# Read ECR, ACR or Artifact Registry with a cloud identity of winfit's own. See docs/registries.md.
cloudLogin:
  # aws, azure or gcp.
  provider: ""
  # aws: the role's ARN for IRSA, or nothing for Pod Identity. azure: the identity's client ID.
  # gcp: a service account's address, or nothing if access is granted to the ServiceAccount itself.
  identity: ""
  # azure: that identity is assigned to the nodes, and is not a workload identity.
  nodeIdentity: false

# Other credential provider plugins of kubelet's.
credentialProviders:
  # The `providers` of a CredentialProviderConfig.
  providers: []
  # The volume that holds the plugins, such as {hostPath: {path: /etc/eks/image-credential-provider}}.
  # If empty, it is an emptyDir named credential-providers, for one of initContainers to fill.
  volume: {}

# For reaching registries. The API server is always reached directly.
proxy:
  httpProxy: ""
  httpsProxy: ""
  noProxy: ""

# Let cert-manager make the webhook's certificate. Otherwise winfit makes its own.
certManager:
  enabled: false
  # A self-signed Issuer is made if this is empty.
  issuerRef: {}

networkPolicy:
  enabled: false
  # Who may call the webhook: the control plane's addresses, as NetworkPolicy peers. Anyone if empty.
  webhookFrom: []
  # Who may read metrics. Anyone if empty.
  metricsFrom: []

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
initContainers: []
