# Each pause as a trace in Jaeger, with the Java stack that asked for it.
receivers:
  hotspot:
    span_links: true
    endpoints: true
    events:
      vm_operation: {stack: true}

exporters:
  otlp_grpc:
    endpoint: localhost:4317
    tls: {insecure: true}

service:
  telemetry:
    metrics: {level: none}  # Jaeger serves its own on the same port, 8888.
  pipelines:
    traces: {receivers: [hotspot], exporters: [otlp_grpc]}
