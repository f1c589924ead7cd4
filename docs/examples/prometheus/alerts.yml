# Every API gives the same figures of the federation, so the rules take their max or min.
groups:
  - name: gridspan
    rules:
      - alert: GridspanApiDown
        expr: up{job="gridspan"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is down, lacks its database, or refuses the token"
      - alert: GridspanNoScheduler
        expr: max(gridspan_services{kind="scheduler", state="leading"}) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No scheduler leads, so no job starts
      - alert: GridspanServiceSilent
        expr: max by (kind) (gridspan_services{state="silent"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A {{ $labels.kind }} process has died or is frozen"
      - alert: GridspanReplicaMissing
        expr: max(gridspan_database_synchronous) == 1 and max(gridspan_database_replicas) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The database has no replica, and every commit waits for one
      - alert: GridspanRecoveryWaits
        expr: max(gridspan_recovering) == 1
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: A restore waits for sites, so no job starts
      - alert: GridspanSiteOut
        expr: max by (site, state) (gridspan_site_state{state=~"unreachable|paused|quarantined"}) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Site {{ $labels.site }} is {{ $labels.state }}"
      - alert: GridspanSlowCycles
        expr: >-
          histogram_quantile(0.99, sum by (le) (rate(gridspan_scheduler_cycle_duration_seconds_bucket[10m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One scheduling cycle in a hundred takes over a second
      - alert: GridspanLongWait
        expr: max by (queue) (gridspan_queue_longest_wait_seconds{queue!="scavenger"}) > 3 * 86400
        labels: {severity: warning}
        annotations:
          summary: "A job in queue {{ $labels.queue }} has been ready for three days"
      - alert: GridspanAttemptsLost
        expr: max(sum by (instance) (increase(gridspan_attempts_ended_total{outcome="lost"}[1h]))) > 10
        labels: {severity: warning}
        annotations:
          summary: More than ten attempts vanished without a result in an hour
      - alert: GridspanApiErrors
        expr: >-
          sum(rate(gridspan_api_requests_total{code=~"5.."}[5m])) / sum(rate(gridspan_api_requests_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The API fails more than one request in twenty
      - alert: GridspanRefusedSignIns
        expr: sum(rate(gridspan_api_refused_sign_ins_total[10m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than one sign-in a second is refused; see `grid admin audit --kind refusal`
      - alert: GridspanMailFails
        expr: max(gridspan_mail_failing) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Mail is not being delivered; `grid admin status` says why
      - alert: GridspanBackupOld
        expr: time() - max(gridspan_last_backup_timestamp_seconds) > 2 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: There is no backup from the last two days
      - alert: GridspanCertificateExpires
        expr: min by (kind, name) (gridspan_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.kind }} {{ $labels.name }} has less than two weeks left"
      - alert: GridspanPublicCertificateExpires
        expr: gridspan_api_public_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate that {{ $labels.instance }} shows to browsers has less than two weeks left"
      - alert: GridspanRevocationListStale
        expr: min by (authority) (gridspan_crl_expiry_timestamp_seconds) - time() < 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "A revocation list of {{ $labels.authority }} is missing, or has less than a day left"
