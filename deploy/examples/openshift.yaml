# OpenShift taints Windows nodes with os=Windows, which winfit tolerates by default.
# winfit leaves the openshift-* namespaces alone.
apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata:
  name: default
spec:
  # The taint already keeps Linux pods away.
  pinLinux: false
  # setPodOS would come too late: OpenShift adds Linux-only fields to a pod before any
  # webhook runs. Each Windows workload's own template must say os: {name: windows}.
