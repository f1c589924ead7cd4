# For `promtool test rules`: a healthy federation, and one with every trouble.
rule_files: [../../docs/examples/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="gridspan",instance="a"}', values: 1+0x90}
      - {series: 'gridspan_services{kind="scheduler",state="leading"}', values: 1+0x90}
      - {series: 'gridspan_services{kind="api",state="silent"}', values: 0+0x90}
      - {series: 'gridspan_database_synchronous', values: 1+0x90}
      - {series: 'gridspan_database_replicas', values: 1+0x90}
      - {series: 'gridspan_recovering', values: 0+0x90}
      - {series: 'gridspan_site_state{site="north",state="draining"}', values: 1+0x90}
      - {series: 'gridspan_site_state{site="north",state="unreachable"}', values: 0+0x90}
      - {series: 'gridspan_scheduler_cycle_duration_seconds_bucket{le="1"}', values: 0+60x90}
      - {series: 'gridspan_scheduler_cycle_duration_seconds_bucket{le="2.5"}', values: 0+60x90}
      - {series: 'gridspan_scheduler_cycle_duration_seconds_bucket{le="+Inf"}', values: 0+60x90}
      - {series: 'gridspan_queue_longest_wait_seconds{queue="normal"}', values: 3600+0x90}
      - {series: 'gridspan_attempts_ended_total{outcome="lost"}', values: 50+0x90}
      - {series: 'gridspan_api_requests_total{code="200"}', values: 0+100x90}
      - {series: 'gridspan_api_requests_total{code="503"}', values: 0+1x90}
      - {series: 'gridspan_api_refused_sign_ins_total', values: 0+5x90}
      - {series: 'gridspan_mail_failing', values: 0+0x90}
      - {series: 'gridspan_last_backup_timestamp_seconds', values: -80000+0x90}
      - {series: 'gridspan_certificate_expiry_timestamp_seconds{kind="site",name="north"}', values: 9000000+0x90}
      - {series: 'gridspan_api_public_certificate_expiry_timestamp_seconds', values: 9000000+0x90}
      - {series: 'gridspan_crl_expiry_timestamp_seconds{authority="igtf"}', values: 900000+0x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []
  - interval: 1m
    input_series:
      - {series: 'up{job="gridspan",instance="a"}', values: 0+0x90}
      - {series: 'gridspan_services{kind="scheduler",state="leading"}', values: 0+0x90}
      - {series: 'gridspan_services{kind="api",state="silent"}', values: 1+0x90}
      - {series: 'gridspan_database_synchronous', values: 1+0x90}
      - {series: 'gridspan_database_replicas', values: 0+0x90}
      - {series: 'gridspan_recovering', values: 1+0x90}
      - {series: 'gridspan_site_state{site="north",state="draining"}', values: 0+0x90}
      - {series: 'gridspan_site_state{site="north",state="unreachable"}', values: 1+0x90}
      - {series: 'gridspan_scheduler_cycle_duration_seconds_bucket{le="1"}', values: 0+30x90}
      - {series: 'gridspan_scheduler_cycle_duration_seconds_bucket{le="2.5"}', values: 0+60x90}
      - {series: 'gridspan_scheduler_cycle_duration_seconds_bucket{le="+Inf"}', values: 0+60x90}
      - {series: 'gridspan_queue_longest_wait_seconds{queue="normal"}', values: 300000+0x90}
      - {series: 'gridspan_attempts_ended_total{outcome="lost"}', values: 0+1x90}
      - {series: 'gridspan_api_requests_total{code="200"}', values: 0+100x90}
      - {series: 'gridspan_api_requests_total{code="503"}', values: 0+10x90}
      - {series: 'gridspan_api_refused_sign_ins_total', values: 0+100x90}
      - {series: 'gridspan_mail_failing', values: 1+0x90}
      - {series: 'gridspan_last_backup_timestamp_seconds', values: -200000+0x90}
      - {series: 'gridspan_certificate_expiry_timestamp_seconds{kind="site",name="north"}', values: 900000+0x90}
      - {series: 'gridspan_api_public_certificate_expiry_timestamp_seconds', values: 900000+0x90}
      - {series: 'gridspan_crl_expiry_timestamp_seconds{authority="igtf"}', values: 0+0x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="GridspanApiDown"}', value: 1}
          - {labels: '{alertname="GridspanNoScheduler"}', value: 1}
          - {labels: '{alertname="GridspanServiceSilent"}', value: 1}
          - {labels: '{alertname="GridspanReplicaMissing"}', value: 1}
          - {labels: '{alertname="GridspanRecoveryWaits"}', value: 1}
          - {labels: '{alertname="GridspanSiteOut"}', value: 1}
          - {labels: '{alertname="GridspanSlowCycles"}', value: 1}
          - {labels: '{alertname="GridspanLongWait"}', value: 1}
          - {labels: '{alertname="GridspanAttemptsLost"}', value: 1}
          - {labels: '{alertname="GridspanApiErrors"}', value: 1}
          - {labels: '{alertname="GridspanRefusedSignIns"}', value: 1}
          - {labels: '{alertname="GridspanBackupOld"}', value: 1}
          - {labels: '{alertname="GridspanCertificateExpires"}', value: 1}
          - {labels: '{alertname="GridspanRevocationListStale"}', value: 1}
          - {labels: '{alertname="GridspanMailFails"}', value: 1}
          - {labels: '{alertname="GridspanPublicCertificateExpires"}', value: 1}
