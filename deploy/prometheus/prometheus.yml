global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: streamprofile
    # Compose answers a service's name with the address of each replica.
    dns_sd_configs:
      - {names: [consume, sink, serve], type: A, port: 9464}
