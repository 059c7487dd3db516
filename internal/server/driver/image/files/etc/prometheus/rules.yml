groups:
  - name: health
    rules:
      - alert: DiskNearlyFull
        expr: node_filesystem_avail_bytes{mountpoint="/run/billet/disk"} / node_filesystem_size_bytes < 0.05
      - alert: MemoryExhausted
        expr: node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes < 0.02
        for: 5m
      - alert: UncorrectableMemoryErrors
        expr: node_edac_uncorrectable_errors_total > 0
      - alert: Overheating
        expr: node_hwmon_temp_crit_alarm_celsius > 0
