# A site file of format 1, as release 0.1.0 read it.
version: 1
name: high-street
epoch_s: 900
area_m: [900, 700]
plmn: {mcc: "001", mnc: "01"}
tac: "00A1"
radio: {tx_power_dbm: 40, carrier_ghz: 2.6, bandwidth_mhz: 40, ru_height_m: 12}
traffic: {demand_mbps: 0.4, tasks_per_s: 2}
fronthaul: {capacity_gbps: 10}
latency: {core_ms: 4}
power: {idle_w: 300, full_load_w: 650, sleep_w: 90}
prices: {energy_usd_kwh: 0.3}
sla: {p95_latency_ms: 60, served_fraction: 0.98}
weights: {energy: 3, latency: 1}
baseline: {split: "7.2", tdd_dl: 0.743, mec_fraction: 0.6}
limits: {tdd_dl: [0.743, 0.643], max_asleep: 256, min_awake_s: 120, sleep_on_shared_masts: true}
pchac: {search: hierarchical, miss_cost: 0.1, switch_cost: 0.2, reversal_cost: 1, coverage_margin_db: 2}
rus:
  - {id: "007", x_m: 200, y_m: 200, nci: 1, tac: "00A2", always_on: true, fronthaul_gbps: 25}
  - {id: b, x_m: 200, y_m: 200, nci: 2, tx_power_dbm: 43, height_m: 20, idle_w: 310, full_load_w: 700, sleep_w: 80}
  - {id: c, x_m: 450, y_m: 400, nci: 3}
  - {id: d, x_m: 700, y_m: 300, nci: 4}
