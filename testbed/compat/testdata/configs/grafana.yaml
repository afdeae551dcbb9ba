# Grafana's stack: profiles to Pyroscope, traces to Tempo, metrics to Prometheus.
receivers:
  hotspot:
    span_links: true
    profile_layout: timed

exporters:
  otlp_grpc/pyroscope:
    endpoint: localhost:4040
    tls: {insecure: true}
  otlp_grpc/tempo:
    endpoint: localhost:4317
    tls: {insecure: true}
  otlp_http/prometheus:
    endpoint: http://localhost:9090/api/v1/otlp

service:
  telemetry:
    metrics:
      readers:
        - periodic:
            interval: 10000
            exporter:
              otlp: {protocol: http/protobuf, endpoint: "http://localhost:9090/api/v1/otlp/v1/metrics"}
  pipelines:
    profiles: {receivers: [hotspot], exporters: [otlp_grpc/pyroscope]}
    traces: {receivers: [hotspot], exporters: [otlp_grpc/tempo]}
    metrics: {receivers: [hotspot], exporters: [otlp_http/prometheus]}
