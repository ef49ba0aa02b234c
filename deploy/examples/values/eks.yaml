# Helm values for EKS. The eksctl commands have not been run.
#
#   eksctl create addon --cluster CLUSTER --name eks-pod-identity-agent
#   eksctl create podidentityassociation --cluster CLUSTER --namespace winfit-system --service-account-name winfit --permission-policy-arns arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryPullOnly
#   helm install winfit deploy/helm/winfit -n winfit-system --create-namespace -f deploy/examples/values/eks.yaml
image:
  repository: 111122223333.dkr.ecr.eu-west-1.amazonaws.com/winfit
cloudLogin:
  provider: aws
  # For IRSA instead of Pod Identity:
  # identity: arn:aws:iam::111122223333:role/winfit

# EKS gives a Windows pod its IP address only if the pod's own nodeSelector says
# Windows. winfit writes that, in a webhook that runs before EKS's.
policy:
  create: true
  spec:
    # Set Enforce once kubectl winfit doctor and audit are as you expect.
    mode: Audit
    # cluster-autoscaler grows a group from zero only if it has the tags in docs/autoscalers.md.
    # Declare each pool of yours that the autoscaler may take down to zero nodes, like this:
    # pools:
    #   - build: ltsc2022
    #     labels:
    #       eks.amazonaws.com/nodegroup: windows-2022
