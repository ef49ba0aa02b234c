apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata: {name: default}
spec:
  registries: [{host: "*", mirror: "$REGISTRY", plainHTTP: true}]
  hyperV:
    nodeSelector: {example.com/hyperv: "true"}
  rules:
    - {name: strict, namespaceSelector: {matchLabels: {strict: "true"}}, onNoFit: Deny}
