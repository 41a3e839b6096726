groups:
  - name: ttlstore
    rules:
      # Watches every store that has tried to save, and those named here even if
      # they have not: a first save that hangs is never counted. Name your own.
      # A store with no good save has the timestamp 0, so it is always too old;
      # "for" gives a new process the time to make its first.
      - alert: TTLStoreNotSaved
        expr: |
          time() - (
            ttlstore_last_good_save_timestamp_seconds{store=~"sessions"}
            or (ttlstore_last_good_save_timestamp_seconds and ttlstore_saves_total > 0)
          ) > 300
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Store {{ $labels.store }} has no recent save, and a crash would lose its changes.

      - alert: TTLStoreReaperBehind
        expr: |
          ttlstore_expired_resident_entries > 10000
          and ttlstore_expired_resident_entries / ttlstore_resident_entries > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Over a quarter of the entries in store {{ $labels.store }} are dead and still take memory.

      - alert: TTLStoreLoadsFailing
        expr: rate(ttlstore_load_errors_total[5m]) / rate(ttlstore_loads_total[5m]) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Over a tenth of the loads of store {{ $labels.store }} fail.
