# Rancher may taint the Linux nodes of a Windows cluster, with cattle.io/os=linux.
# winfit tolerates that for Linux pods by default.
apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata:
  name: default
spec:
  rules:
    - name: rancher
      namespaceSelector:
        matchExpressions:
          - key: kubernetes.io/metadata.name
            operator: In
            values: [cattle-system, cattle-fleet-system, calico-system, tigera-operator]
      mode: Disabled
