global:
  scrape_interval: 30s
  scrape_timeout: 25s
  evaluation_interval: 30s
rule_files: [rules.yml]
scrape_configs:
  - job_name: machines
    file_sd_configs:
      - files: [/etc/billet/targets.json]
    relabel_configs:
      - {source_labels: [__address__], regex: "(.*):.*", target_label: instance}
