# From Windows Server 2019 to 2025; see docs/migration.md.
apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata:
  name: default
spec:
  # Refuse a pod that fits no node, instead of leaving it Pending.
  onNoFit: Deny
  pools:
    - build: ltsc2025
      labels: {example.com/hyperv: "true"}
  hyperV:
    nodeSelector:
      example.com/hyperv: "true"
    # Experimental: images that are not rebuilt in time move into 2019 VMs on the new nodes.
    guests:
      - {build: ltsc2019, handler: runhcs-wcow-hypervisor-17763, pinDigests: true}
