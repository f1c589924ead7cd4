global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: gridspan
    scheme: https
    metrics_path: /v1/metrics
    authorization:
      credentials_file: gridspan.token
    tls_config:
      ca_file: gridspan-authority.pem
    static_configs:
      # Each API process, by a name that is in one of the federation's URLs.
      - targets: ["grid.example.org:8443"]
