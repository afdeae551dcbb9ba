# What `make demo` runs: every profile type, sampled faster than in production.
receivers:
  hotspot:
    span_links: true
    endpoints: true
    include:
      - pid: ${env:DEMO_PID}
    collection_interval: 5s
    profiles:
      cpu: {frequency: 99}
      wall: {enabled: true}
      heap: {enabled: true, interval: 15s}
      holders: {enabled: true, interval: 15s}
  # The shop's own spans, from its Java agent.
  otlp:
    protocols:
      http: {endpoint: "${env:DEMO_OTLP}"}
exporters:
  # This stands in for Jaeger.
  file:
    path: spans.json
    rotation: {max_megabytes: 10, max_backups: 1}
  pprof:
    endpoint: ${env:DEMO_VIEWER}
service:
  telemetry:
    metrics: {level: none}
  pipelines:
    profiles: {receivers: [hotspot], exporters: [pprof]}
    traces: {receivers: [hotspot, otlp], exporters: [file, pprof]}
    metrics: {receivers: [hotspot], exporters: [pprof]}
    logs: {receivers: [hotspot], exporters: [pprof]}
