# OpenShift taints Windows nodes with os=Windows, which winfit tolerates by default.
# winfit leaves the openshift-* namespaces alone.
apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata:
  name: default
spec:
  # The taint already keeps Linux pods away.
  pinLinux: false
  # spec.os exempts a Windows pod from the Linux-only rules of the restricted level.
  setPodOS: true
