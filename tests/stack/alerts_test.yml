# For `promtool test rules`. Each alert fires on one series, and stays quiet on its healthy neighbour.
rule_files: [../../services/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'cran_xapp_a1_unreadable_policies{instance="a"}', values: 1x5}
      - {series: 'cran_xapp_a1_unreadable_policies{instance="b"}', values: 0x5}
    alert_rule_test:
      - alertname: A1PolicyUnreadable
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: A stored A1 policy cannot be read, so no cell sleeps.
              description: The log's a1_unreadable names it. Put it again or delete it.

  - interval: 1m
    input_series:
      - {series: 'cran_sim_epochs_total{policy="baseline"}', values: 0+100x20}
      - {series: 'cran_sim_epochs_total{policy="pchac"}', values: 0+100x20}
      - {series: 'cran_sim_epochs_total{policy="dqn"}', values: 0+100x20}
      - {series: 'cran_sim_sla_misses_total{policy="baseline"}', values: 0+50x20}
      - {series: 'cran_sim_sla_misses_total{policy="pchac"}', values: 0+5x20}
      - {series: 'cran_sim_sla_misses_total{policy="dqn"}', values: 0+25x20}
    alert_rule_test:
      - {alertname: SlaMissed, eval_time: 3m}
      - alertname: SlaMissed
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, policy: dqn}
            exp_annotations:
              summary: dqn misses the SLA in 25% of epochs.
              description: If the baseline misses it too, the site lacks capacity. If not, try pchac.

  - interval: 1m
    input_series:
      - {series: 'up{job="xapp"}', values: 1 1 1 0 0 0 stale}
    alert_rule_test:
      - {alertname: XappDown, eval_time: 2m}
      - alertname: XappDown
        eval_time: 5m
        exp_alerts: &down
          - exp_labels: {severity: critical, job: xapp}
            exp_annotations:
              summary: The xApp does not answer.
              description: Clients wake every RU once its last reply expires, so nothing is being saved.
      - {alertname: XappDown, eval_time: 15m, exp_alerts: *down}

  - interval: 1m
    input_series:
      - {series: 'cran_xapp_site_epoch_seconds{site="busy"}', values: 10+0x60}
      - {series: 'cran_xapp_site_epoch_seconds{site="silent"}', values: 10+0x60}
      - {series: 'cran_xapp_site_epoch_seconds{site="restarted"}', values: 900+0x60}
      - {series: 'cran_xapp_last_decision_timestamp_seconds{site="busy"}', values: 0+60x60}
      - {series: 'cran_xapp_last_decision_timestamp_seconds{site="silent"}', values: 0+60x40 2400+0x19}
      - {series: 'cran_xapp_last_decision_timestamp_seconds{site="restarted"}', values: 0+60x40 0+0x19}
    alert_rule_test:
      - {alertname: TelemetrySilent, eval_time: 40m}
      - alertname: TelemetrySilent
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, site: silent}
            exp_annotations:
              summary: Site silent has sent no telemetry for as long as its last reply was valid.
              description: The xApp is up, but nothing asks it to decide. Check the agent or collector.

  - interval: 1m
    input_series:
      - {series: 'cran_xapp_decision_duration_seconds_bucket{policy="pchac", le="0.01"}', values: 0+950x20}
      - {series: 'cran_xapp_decision_duration_seconds_bucket{policy="pchac", le="0.025"}', values: 0+1000x20}
      - {series: 'cran_xapp_decision_duration_seconds_bucket{policy="pchac", le="+Inf"}', values: 0+1000x20}
      - {series: 'cran_xapp_decision_duration_seconds_bucket{policy="dqn", le="0.01"}', values: 0+995x20}
      - {series: 'cran_xapp_decision_duration_seconds_bucket{policy="dqn", le="0.025"}', values: 0+1000x20}
      - {series: 'cran_xapp_decision_duration_seconds_bucket{policy="dqn", le="+Inf"}', values: 0+1000x20}
    alert_rule_test:
      - alertname: DecisionsSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, policy: pchac}
            exp_annotations:
              summary: Over 1% of decisions by pchac take longer than 10 ms.
              description: That is the near-real-time floor. Give the xApp more CPU or more workers.

  - interval: 1m
    input_series:
      - {series: 'cran_xapp_decisions_total{policy="dqn"}', values: 0+100x20}
      - {series: 'cran_xapp_decisions_total{policy="ppo"}', values: 0+100x20}
      - {series: 'cran_xapp_fallbacks_total{policy="dqn", code="sla_fallback"}', values: 0+25x20}
      - {series: 'cran_xapp_fallbacks_total{policy="dqn", code="model_fallback"}', values: 0+25x20}
      - {series: 'cran_xapp_fallbacks_total{policy="ppo", code="sla_fallback"}', values: 0+10x20}
    alert_rule_test:
      - alertname: FrequentFallbacks
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, policy: dqn}
            exp_annotations:
              summary: dqn is overruled in 50% of decisions.
              description: The code on cran_xapp_fallbacks_total says whether the policy or the telemetry is at fault.

  - interval: 1m
    input_series:
      - {series: 'up{job="link", instance="killed"}', values: 1+0x9 0+0x20}
      - {series: 'up{job="link", instance="never"}', values: 0+0x30}
      - {series: 'cran_link_cells_stuck{site="bad"}', values: 0+0x9 2+0x20}
      - {series: 'cran_link_cells_stuck{site="good"}', values: 0+0x19 5 0+0x9}
      - {series: 'cran_link_epoch_seconds{site="bad"}', values: 60+0x30}
      - {series: 'cran_link_epoch_seconds{site="good"}', values: 900+0x30}
      - {series: 'cran_link_feed_age_seconds{site="bad"}', values: 0+60x30}
      - {series: 'cran_link_feed_age_seconds{site="good"}', values: 300+60x30}
      - {series: 'cran_link_orders_total{site="bad", result="failed"}', values: 0+0x9 1+0x20}
      - {series: 'cran_link_orders_total{site="good", result="failed"}', values: 4+0x30}
      - {series: 'cran_link_orders_total{site="good", result="ok"}', values: 0+9x30}
      - {series: 'cran_link_faults_total{site="bad", cause="decision"}', values: 0+1x30}
      - {series: 'cran_link_faults_total{site="good", cause="decision"}', values: 0+0x9 1+0x20}
      - {series: 'cran_link_rollbacks_total{site="bad", cause="kpi"}', values: 0+1x30}
      - {series: 'cran_link_rollbacks_total{site="good", cause="kpi"}', values: 0+1x30}
      - {series: 'cran_link_cells_asleep{site="bad"}', values: 40+0x30}
      - {series: 'cran_link_cells_asleep{site="good"}', values: 400+0x30}
    alert_rule_test:
      - alertname: LinkDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: link, instance: killed}
            exp_annotations:
              summary: The link does not answer.
              description: If it was killed, its cells still sleep. Restart it, or run cran-xapp wake.
      - alertname: CellsStuckAsleep
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, site: bad}
            exp_annotations:
              summary: 2 cells of bad were ordered to wake, and are not confirmed awake.
              description: The link keeps trying, and sleeps no other cell meanwhile. Check the O1 server.
      - alertname: LinkFeedStale
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, site: bad}
            exp_annotations:
              summary: The counters of bad are stale.
              description: Every cell that the link slept has been ordered to wake. Its output names the cause.
      - alertname: OrdersFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, site: bad}
            exp_annotations:
              summary: O1 orders for bad have failed in the last half hour.
              description: The reply lines of the link's record give the cause.
      - alertname: LinkFaults
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, site: bad, cause: decision}
            exp_annotations:
              summary: The link of bad keeps waking every cell, with the cause decision.
              description: Little is being saved. The fault lines of its record say why.
      - alertname: FrequentRollbacks
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, site: bad}
            exp_annotations:
              summary: Many sleeps in bad were rolled back in the last hour.
              description: Calibrate the site again, or raise its sla.harm_penalty.
