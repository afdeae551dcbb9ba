# On each host: everything to gateway.yaml, over mutual TLS. While the gateway is away, data waits in memory.
# Set GATEWAY (host:port), and TLS_DIR to a folder with ca.crt, tls.crt and tls.key.
receivers:
  hotspot:
    span_links: true
    endpoints: true

exporters:
  otlp_grpc:
    endpoint: ${env:GATEWAY}
    tls:
      ca_file: ${env:TLS_DIR}/ca.crt
      cert_file: ${env:TLS_DIR}/tls.crt
      key_file: ${env:TLS_DIR}/tls.key
    sending_queue: {sizer: bytes, queue_size: 33554432}  # 32 MiB for each signal.
    retry_on_failure: {initial_interval: 1s, max_elapsed_time: 0s}  # Never give up on what is queued.

service:
  pipelines:
    profiles: {receivers: [hotspot], exporters: [otlp_grpc]}
    traces: {receivers: [hotspot], exporters: [otlp_grpc]}
    metrics: {receivers: [hotspot], exporters: [otlp_grpc]}
    logs: {receivers: [hotspot], exporters: [otlp_grpc]}
