# From Windows Server 2019 and 2022 to 2025; see docs/migration.md.
apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata:
  name: default
spec:
  # Nobody lands on 2025 unasked.
  builds: {allow: [ltsc2019, ltsc2022]}
  rules:
    # Label the namespaces that still have images to rebuild.
    - name: not-yet
      namespaceSelector: {matchLabels: {example.com/needs-rebuild: "true"}}
    # Raise the share step by step. To roll back, set it to 0.
    - name: canary
      percent: 10
      builds: {allow: [ltsc2025]}
      takeOver:
        selectors: [node.kubernetes.io/windows-build, agentpool]
