# A base for your own kustomization, which should set the image:
#
#   images: [{name: registry.example.com/winfit, newName: registry.corp.example/winfit}]
#
# For another namespace, render the chart instead: the name also stands in flags and selectors.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - install.yaml
