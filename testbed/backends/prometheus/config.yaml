global: {evaluation_interval: 1s}
rule_files: [../../../deploy/prometheus/alerts.yaml]
