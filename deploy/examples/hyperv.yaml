# Tenants' Windows pods run in VMs. docs/hyperv.md has what the nodes need.
apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata:
  name: default
spec:
  hyperV:
    nodeSelector:
      example.com/hyperv: "true"
    sizes:
      - {name: small, cpu: 2, memory: 2Gi}
      - {name: large, cpu: 8, memory: 16Gi, overhead: {cpu: 250m, memory: 1Gi}}
  rules:
    # A preference. To make it a rule, label the namespace winfit.io/require-isolation=hyperv.
    - name: tenants
      namespaceSelector:
        matchLabels: {example.com/tenant: "true"}
      isolation: HyperV
      onUnresolved: Deny
