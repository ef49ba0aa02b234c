# For saved-cluster.yaml, to bring out the fields that steering adds.
apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata: {name: default}
spec:
  takeOver: {selectors: [node.kubernetes.io/windows-build]}
  rules: [{name: all, percent: 100, builds: {prefer: 2022}}]
  images:
    - {match: "old*", platforms: ["windows/amd64:ltsc2019"]}
    - {match: "new*", platforms: ["windows/amd64:ltsc2022"]}
