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
