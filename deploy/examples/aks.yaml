# AKS does not taint Windows pools, so without winfit Linux pods land on them.
# It offers no Hyper-V isolation.
apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata:
  name: default
spec:
  # Pools that the autoscaler may take down to zero nodes.
  pools:
    - build: ltsc2022
      labels:
        kubernetes.azure.com/os-sku: Windows2022
        agentpool: win22
  # For ACR, give winfit a credential provider or a pull secret: see docs/registries.md.
