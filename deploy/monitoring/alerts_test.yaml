# promtool test rules deploy/monitoring/alerts_test.yaml
rule_files: [../helm/winfit/files/alerts.yaml]
tests:
  - name: a healthy winfit is quiet
    interval: 1m
    input_series:
      - {series: 'winfit_build_info', values: 1x40}
      - {series: 'winfit_leader{pod="a"}', values: 1x40}
      - {series: 'winfit_leader{pod="b"}', values: 0x40}
      - {series: 'winfit_internal_faults_total{component="matrix"}', values: 0x40}
      - {series: 'winfit_certificate_expiry_timestamp_seconds{pod="a"}', values: 7000000x40}
      - {series: 'winfit_certificate_expiry_timestamp_seconds{pod="starting"}', values: 0x40}
      - {series: 'winfit_decisions_total{outcome="Placed"}', values: 0+100x40}
      - {series: 'winfit_decisions_total{outcome="Unresolved"}', values: 0+1x40}
      - {series: 'winfit_admission_duration_seconds_bucket{webhook="mutate-pods",le="0.005"}', values: 0+100x40}
      - {series: 'winfit_admission_duration_seconds_bucket{webhook="mutate-pods",le="+Inf"}', values: 0+100x40}
      - {series: 'winfit_policy_problems', values: 0x40}
      - {series: 'winfit_stranded_pods', values: 0x40}
      - {series: 'winfit_view_age_seconds', values: 0x26 90 0x12}
      - {series: 'winfit_webhook_unreachable', values: 0x40}
      - {series: 'winfit_unreadable_registries', values: 0x10 1x12 0x16}
      - {series: 'winfit_waiting_pods', values: 0x5 3x15 0x18}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}
  - name: no replica
    interval: 1m
    input_series:
      - {series: 'winfit_build_info', values: 1x5 stale}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 15m
        exp_samples:
          - {labels: 'ALERTS{alertname="WinfitDown",alertstate="firing",severity="critical"}', value: 1}
  - name: everything else is wrong
    interval: 1m
    input_series:
      - {series: 'winfit_build_info', values: 1x40}
      - {series: 'winfit_leader', values: 0x40}
      - {series: 'winfit_internal_faults_total{component="matrix"}', values: 0+1x40}
      - {series: 'winfit_certificate_expiry_timestamp_seconds', values: 86400x40}
      - {series: 'winfit_decisions_total{outcome="Placed"}', values: 0+10x40}
      - {series: 'winfit_decisions_total{outcome="Unresolved"}', values: 0+5x40}
      - {series: 'winfit_admission_duration_seconds_bucket{webhook="mutate-pods",le="1"}', values: 0+10x40}
      - {series: 'winfit_admission_duration_seconds_bucket{webhook="mutate-pods",le="5"}', values: 0+15x40}
      - {series: 'winfit_admission_duration_seconds_bucket{webhook="mutate-pods",le="+Inf"}', values: 0+15x40}
      - {series: 'winfit_policy_problems', values: 1x40}
      - {series: 'winfit_stranded_pods', values: 3x40}
      - {series: 'winfit_view_age_seconds', values: 0+60x40}
      - {series: 'winfit_webhook_unreachable', values: 1x40}
      - {series: 'winfit_unreadable_registries', values: 2x40}
      - {series: 'winfit_waiting_pods', values: 3x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="WinfitNoLeader"}', value: 1}
          - {labels: '{alertname="WinfitViewStale"}', value: 1}
          - {labels: '{alertname="WinfitInternalFaults"}', value: 1}
          - {labels: '{alertname="WinfitCertificateExpiring"}', value: 1}
          - {labels: '{alertname="WinfitImagesUnresolved"}', value: 1}
          - {labels: '{alertname="WinfitAdmissionSlow"}', value: 1}
          - {labels: '{alertname="WinfitPolicyProblem"}', value: 1}
          - {labels: '{alertname="WinfitStrandedPods"}', value: 1}
          - {labels: '{alertname="WinfitWebhookUnreachable"}', value: 1}
          - {labels: '{alertname="WinfitRegistriesUnreadable"}', value: 1}
          - {labels: '{alertname="WinfitPodsWaiting"}', value: 1}
