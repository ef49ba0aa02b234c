# GKE taints Windows nodes with node.kubernetes.io/os=windows, which winfit
# tolerates by default. It offers no Hyper-V isolation.
# Install the chart with resourceQuota.enabled=true.
apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata:
  name: default
spec:
  pools:
    - build: ltsc2022
      labels:
        cloud.google.com/gke-os-distribution: windows_ltsc
        cloud.google.com/gke-windows-os-version: "2022"
      taints:
        - {key: node.kubernetes.io/os, value: windows, effect: NoSchedule}
