groups:
  - name: cran-xapp
    rules:
      - alert: SlaMissed
        # The baseline is the yardstick, and no controller can help it.
        expr: |
          sum by (policy) (rate(cran_sim_sla_misses_total{policy!="baseline"}[10m]))
            / sum by (policy) (rate(cran_sim_epochs_total[10m])) > 0.15
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.policy }} misses the SLA in {{ $value | humanizePercentage }} of epochs."
          description: If the baseline misses it too, the site lacks capacity. If not, try pchac.

      - alert: A1PolicyUnreadable
        expr: cran_xapp_a1_unreadable_policies > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: A stored A1 policy cannot be read, so no cell sleeps.
          description: The log's a1_unreadable names it. Put it again or delete it.

      - alert: XappDown
        expr: up{job="xapp"} == 0 or absent(up{job="xapp"})
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: The xApp does not answer.
          description: Clients wake every RU once its last reply expires, so nothing is being saved.

      - alert: TelemetrySilent
        # The look back carries the last decision over a restart, which resets the gauge to 0.
        expr: |
          time() - max by (site) (max_over_time(cran_xapp_last_decision_timestamp_seconds[6h]))
            > max by (site) (cran_xapp_site_epoch_seconds + clamp_max(2 * cran_xapp_site_epoch_seconds, 900))
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "Site {{ $labels.site }} has sent no telemetry for as long as its last reply was valid."
          description: The xApp is up, but nothing asks it to decide. Check the agent or collector.

      - alert: DecisionsSlow
        expr: |
          histogram_quantile(0.99, sum by (policy, le) (rate(cran_xapp_decision_duration_seconds_bucket[5m])))
            > 0.01
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Over 1% of decisions by {{ $labels.policy }} take longer than 10 ms."
          description: That is the near-real-time floor. Give the xApp more CPU or more workers.

      - alert: FrequentFallbacks
        expr: |
          sum by (policy) (rate(cran_xapp_fallbacks_total[10m]))
            / sum by (policy) (rate(cran_xapp_decisions_total[10m])) > 1 / 3
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.policy }} is overruled in {{ $value | humanizePercentage }} of decisions."
          description: The code on cran_xapp_fallbacks_total says whether the policy or the telemetry is at fault.

      - alert: LinkDown
        # A stack that never had a link stays quiet.
        expr: |
          up{job="link"} == 0 and max_over_time(up{job="link"}[7d]) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The link does not answer."
          description: If it was killed, its cells still sleep. Restart it, or run cran-xapp wake.

      - alert: CellsStuckAsleep
        expr: |
          cran_link_cells_stuck > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value }} cells of {{ $labels.site }} were ordered to wake, and are not confirmed awake."
          description: The link keeps trying, and sleeps no other cell meanwhile. Check the O1 server.

      - alert: LinkFeedStale
        expr: |
          cran_link_feed_age_seconds > 2 * cran_link_epoch_seconds + clamp_max(cran_link_epoch_seconds, 900)
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "The counters of {{ $labels.site }} are stale."
          description: Every cell that the link slept has been ordered to wake. Its output names the cause.

      - alert: OrdersFailing
        expr: |
          sum by (site) (increase(cran_link_orders_total{result="failed"}[30m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "O1 orders for {{ $labels.site }} have failed in the last half hour."
          description: The reply lines of the link's record give the cause.

      - alert: LinkFaults
        expr: |
          sum by (site, cause) (increase(cran_link_faults_total{cause!="feed"}[1h])) > 1.5
        labels:
          severity: warning
        annotations:
          summary: "The link of {{ $labels.site }} keeps waking every cell, with the cause {{ $labels.cause }}."
          description: Little is being saved. The fault lines of its record say why.

      - alert: FrequentRollbacks
        expr: |
          sum by (site) (increase(cran_link_rollbacks_total[1h]))
            > sum by (site) (clamp_min(max_over_time(cran_link_cells_asleep[1h]) / 4, 3))
        labels:
          severity: warning
        annotations:
          summary: "Many sleeps in {{ $labels.site }} were rolled back in the last hour."
          description: Calibrate the site again, or raise its sla.harm_penalty.
