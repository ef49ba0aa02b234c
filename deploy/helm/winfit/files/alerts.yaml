groups:
  - name: winfit
    rules:
      - alert: WinfitDown
        expr: absent(winfit_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No winfit replica is up, so new pods are unplaced or, under failurePolicy Fail, refused.
      - alert: WinfitNoLeader
        expr: max(winfit_leader) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No winfit replica holds the Lease, so classes are not kept current and no pod is repaired.
      - alert: WinfitViewStale
        expr: max(winfit_view_age_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A winfit replica cannot watch the cluster, so it places pods by old facts and with no class; see its logs.
      - alert: WinfitInternalFaults
        expr: sum by (component) (increase(winfit_internal_faults_total[10m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: winfit's {{ $labels.component }} keeps failing; see its logs.
      - alert: WinfitCertificateExpiring
        expr: min(winfit_certificate_expiry_timestamp_seconds > 0) - time() < 7 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: winfit's serving certificate expires within a week and has not been renewed.
      - alert: WinfitImagesUnresolved
        expr: sum(rate(winfit_decisions_total{outcome="Unresolved"}[10m])) / sum(rate(winfit_decisions_total[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: winfit cannot read the images of more than a tenth of new pods; see their winfit.io/message annotation.
      - alert: WinfitAdmissionSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(winfit_admission_duration_seconds_bucket{webhook="mutate-pods"}[10m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than one pod in a hundred waits over a second for winfit, most likely on a registry.
      - alert: WinfitPolicyProblem
        expr: max(winfit_policy_problems) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The policy reports a problem; see kubectl describe runtimeclasspolicy default.
      - alert: WinfitStrandedPods
        expr: max(winfit_stranded_pods) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Some pods cannot start where they are; see kubectl winfit audit -A.
      - alert: WinfitWebhookUnreachable
        expr: max(winfit_webhook_unreachable) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The API server does not get winfit's answers, so new pods are unplaced or refused; see kubectl winfit doctor.
      - alert: WinfitRegistriesUnreadable
        expr: max(winfit_unreadable_registries) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: winfit's look-ups at some registries keep failing, so their pods are not placed; see kubectl winfit doctor.
      - alert: WinfitPodsWaiting
        expr: max(winfit_waiting_pods) > 0
        for: 25m
        labels: {severity: warning}
        annotations:
          summary: Some pods wait for a Windows build that no node has, and no autoscaler has helped; see kubectl winfit audit -A.
