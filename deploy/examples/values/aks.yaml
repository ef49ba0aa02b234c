# Helm values for AKS. The az commands have not been run.
#
#   az aks update -g GROUP -n CLUSTER --enable-oidc-issuer --enable-workload-identity
#   az identity create -g GROUP -n winfit
#   az identity federated-credential create -g GROUP --identity-name winfit -n winfit --issuer OIDC_ISSUER_URL --subject system:serviceaccount:winfit-system:winfit --audiences api://AzureADTokenExchange
#   az role assignment create --assignee CLIENT_ID --role AcrPull --scope REGISTRY_RESOURCE_ID
#   helm install winfit deploy/helm/winfit -n winfit-system --create-namespace -f deploy/examples/values/aks.yaml
image:
  repository: corp.azurecr.io/winfit
cloudLogin:
  provider: azure
  identity: 00000000-1111-2222-3333-444444444444 # CLIENT_ID

# AKS does not taint Windows pools, so without winfit Linux pods land on them. It offers no Hyper-V isolation.
policy:
  create: true
  spec:
    # Set Enforce once kubectl winfit doctor and audit are as you expect.
    mode: Audit
    # Declare each pool of yours that the autoscaler may take down to zero nodes, like this:
    # pools:
    #   - build: ltsc2022
    #     labels:
    #       kubernetes.azure.com/os-sku: Windows2022
    #       agentpool: win22
