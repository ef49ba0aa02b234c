# From Windows Server 2019 and 2022 to 2025; see docs/migration.md.
apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata:
  name: default
spec:
  # Workloads stay where they are until kubectl winfit move marks them.
  migration:
    to: 2025
    takeOver:
      selectors: [node.kubernetes.io/windows-build, agentpool=win19]
