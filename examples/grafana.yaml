# Grafana's stack: profiles to Pyroscope, traces to Tempo, metrics to Prometheus.
receivers:
  hotspot:
    span_links: true
    endpoints: true
    max_depth: 990  # Past 1,000 frames Pyroscope would drop the leaf end, which is the code that ran.
    profile_batch_gap: 500ms  # Pyroscope drops what exceeds 4 MB/s, in bursts of 2 MiB. A batch has at most 1.9 MB.

exporters:
  otlp_grpc/pyroscope:
    endpoint: localhost:4040
    tls: {insecure: true}
    sending_queue: {enabled: false}  # It would send its backlog at once. The receiver has a queue of its own.
    retry_on_failure: {initial_interval: 1s, max_interval: 5s}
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
