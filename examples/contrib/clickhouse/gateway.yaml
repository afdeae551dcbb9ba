# A fleet's profiles into ClickHouse 26.2 or newer, one row for each sample. The queries beside this file read them.
# It needs a collector with contrib's clickhouse exporter, such as otelcol-contrib, and no privileges.
#   otelcol-contrib --feature-gates=service.profilesSupport --config=gateway.yaml
# Set GATEWAY (the host:port to listen on), CLICKHOUSE (such as tcp://host:9000) and CLICKHOUSE_PASSWORD.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:GATEWAY}  # ../../gateway.yaml shows mutual TLS.

processors:
  memory_limiter: {check_interval: 1s, limit_mib: 1024}

exporters:
  clickhouse:
    endpoint: ${env:CLICKHOUSE}
    username: default
    password: ${env:CLICKHOUSE_PASSWORD}
    database: otel
    ttl: 720h

service:
  pipelines:
    profiles: {receivers: [otlp], processors: [memory_limiter], exporters: [clickhouse]}
