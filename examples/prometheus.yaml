# Metrics, the collector's own included, to a Prometheus started with --web.enable-otlp-receiver.
receivers:
  hotspot:
    span_links: true
    endpoints: true

exporters:
  otlp_http:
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
    metrics: {receivers: [hotspot], exporters: [otlp_http]}
