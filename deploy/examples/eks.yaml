# EKS gives a Windows pod its IP address only if the pod's own nodeSelector says
# Windows. winfit writes that, in a webhook that runs before EKS's.
apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata:
  name: default
spec:
  # cluster-autoscaler grows a group from zero only if it has these tags (docs/migration.md):
  #   k8s.io/cluster-autoscaler/node-template/label/kubernetes.io/os=windows
  #   k8s.io/cluster-autoscaler/node-template/label/node.kubernetes.io/windows-build=10.0.20348
  #   k8s.io/cluster-autoscaler/node-template/label/eks.amazonaws.com/nodegroup=windows-2022
  #   k8s.io/cluster-autoscaler/node-template/resources/vpc.amazonaws.com/PrivateIPv4Address=14
  pools:
    - build: ltsc2022
      labels:
        eks.amazonaws.com/nodegroup: windows-2022
  # For ECR, give winfit a credential provider: see docs/registries.md.
