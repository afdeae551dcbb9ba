# What each endpoint costs for each request: `jvmtap endpoints` reads the folder that this writes.
# The applications send their spans here. The OpenTelemetry Java agent does so by default.
# To keep them in your own back end too, add its exporter to the traces pipeline.
receivers:
  hotspot:
    span_links: true
    endpoints: true
  otlp:
    protocols:
      grpc: {endpoint: localhost:4317}
      http: {endpoint: localhost:4318}

exporters:
  pprof:
    directory: ./profiles

service:
  telemetry:
    metrics: {level: none}  # Otherwise served on localhost:8888, which another collector may hold.
  pipelines:
    profiles: {receivers: [hotspot], exporters: [pprof]}
    traces: {receivers: [hotspot, otlp], exporters: [pprof]}
    metrics: {receivers: [hotspot], exporters: [pprof]}
    logs: {receivers: [hotspot], exporters: [pprof]}
