# EKS gives a Windows pod its IP address only if the pod's own nodeSelector says
# Windows. winfit writes that, in a webhook that runs before EKS's.
apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata:
  name: default
spec:
  # A group at zero nodes must also declare vpc.amazonaws.com/PrivateIPv4Address
  # to cluster-autoscaler: see docs/migration.md.
  pools:
    - build: ltsc2022
      labels:
        eks.amazonaws.com/nodegroup: windows-2022
  # For ECR, give winfit a credential provider: see docs/registries.md.
