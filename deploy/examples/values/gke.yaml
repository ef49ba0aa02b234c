# Helm values for GKE, on a cluster with Workload Identity. The gcloud command has not been run.
#
#   gcloud artifacts repositories add-iam-policy-binding REPOSITORY --location LOCATION --role roles/artifactregistry.reader --member principal://iam.googleapis.com/projects/PROJECT_NUMBER/locations/global/workloadIdentityPools/PROJECT_ID.svc.id.goog/subject/ns/winfit-system/sa/winfit
#   helm install winfit deploy/helm/winfit -n winfit-system --create-namespace -f deploy/examples/values/gke.yaml
image:
  repository: europe-west4-docker.pkg.dev/corp/tools/winfit
cloudLogin:
  provider: gcp
# GKE creates no pod of winfit's priority class without this.
resourceQuota:
  enabled: true

# GKE taints Windows nodes with node.kubernetes.io/os=windows, which winfit tolerates by default. It offers no Hyper-V isolation.
policy:
  create: true
  spec:
    # Set Enforce once kubectl winfit doctor and audit are as you expect.
    mode: Audit
    # Declare each pool of yours that the autoscaler may take down to zero nodes, like this:
    # pools:
    #   - build: ltsc2022
    #     labels:
    #       cloud.google.com/gke-os-distribution: windows_ltsc
    #       cloud.google.com/gke-windows-os-version: "2022"
    #     taints:
    #       - {key: node.kubernetes.io/os, value: windows, effect: NoSchedule}
