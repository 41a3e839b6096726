# promtool test rules testdata/alerts_test.yml
#
# Time starts at Unix zero, with a sample a minute. The stores that matter
# appear at minute 60, so that the timestamp 0 lies well in their past.
rule_files:
  - ../alerts.yml

tests:
  - name: saves that stopped or never succeeded
    interval: 1m
    input_series:
      - { series: 'ttlstore_last_good_save_timestamp_seconds{store="healthy"}', values: _x60 0 3660+60x20 }
      - { series: 'ttlstore_saves_total{store="healthy"}', values: _x60 0+1x21 }
      - { series: 'ttlstore_last_good_save_timestamp_seconds{store="memory-only"}', values: _x60 0x21 }
      - { series: 'ttlstore_saves_total{store="memory-only"}', values: _x60 0x21 }
      - { series: 'ttlstore_last_good_save_timestamp_seconds{store="stopped"}', values: _x60 0 3660x20 }
      - { series: 'ttlstore_saves_total{store="stopped"}', values: _x60 0 1x20 }
      - { series: 'ttlstore_last_good_save_timestamp_seconds{store="always-failed"}', values: _x60 0x21 }
      - { series: 'ttlstore_saves_total{store="always-failed"}', values: _x60 0+1x21 }
      # Named in the rule, and its first save hangs.
      - { series: 'ttlstore_last_good_save_timestamp_seconds{store="sessions"}', values: _x60 0x21 }
      - { series: 'ttlstore_saves_total{store="sessions"}', values: _x60 0x21 }
    promql_expr_test:
      - expr: count by (store) (ALERTS{alertstate="firing"})
        eval_time: 64m
        exp_samples: []
      - expr: count by (store) (ALERTS{alertstate="firing", alertname="TTLStoreNotSaved"})
        eval_time: 75m
        exp_samples:
          - { labels: '{store="stopped"}', value: 1 }
          - { labels: '{store="always-failed"}', value: 1 }
          - { labels: '{store="sessions"}', value: 1 }

  - name: dead entries that stay
    interval: 1m
    input_series:
      - { series: 'ttlstore_expired_resident_entries{store="behind"}', values: 300000x20 }
      - { series: 'ttlstore_resident_entries{store="behind"}', values: 1000000x20 }
      - { series: 'ttlstore_expired_resident_entries{store="burst"}', values: 0x12 900000x3 0x3 }
      - { series: 'ttlstore_resident_entries{store="burst"}', values: 1000000x20 }
      - { series: 'ttlstore_expired_resident_entries{store="large"}', values: 20000x20 }
      - { series: 'ttlstore_resident_entries{store="large"}', values: 10000000x20 }
      - { series: 'ttlstore_expired_resident_entries{store="tiny"}', values: 3x20 }
      - { series: 'ttlstore_resident_entries{store="tiny"}', values: 4x20 }
    alert_rule_test:
      - alertname: TTLStoreReaperBehind
        eval_time: 15m
        exp_alerts:
          - exp_labels: { store: behind, severity: warning }
            exp_annotations:
              summary: Over a quarter of the entries in store behind are dead and still take memory.

  - name: loads that fail
    interval: 1m
    input_series:
      - { series: 'ttlstore_load_errors_total{store="failing"}', values: 0+20x20 }
      - { series: 'ttlstore_loads_total{store="failing"}', values: 0+100x20 }
      - { series: 'ttlstore_load_errors_total{store="healthy"}', values: 0+1x20 }
      - { series: 'ttlstore_loads_total{store="healthy"}', values: 0+100x20 }
      - { series: 'ttlstore_load_errors_total{store="idle"}', values: 0x20 }
      - { series: 'ttlstore_loads_total{store="idle"}', values: 0x20 }
    alert_rule_test:
      - alertname: TTLStoreLoadsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: { store: failing, severity: warning }
            exp_annotations:
              summary: Over a tenth of the loads of store failing fail.
