# Everything to files in the working directory: pprof files, and OTLP JSON for the rest.
# The log has the viewer's address, with its token.
receivers:
  hotspot:
    span_links: true
    endpoints: true

exporters:
  pprof:
    directory: ./profiles
    max_size: 5GiB
    endpoint: localhost:4041
  file:
    path: ./telemetry.jsonl
    rotation: {max_megabytes: 100, max_backups: 3}

service:
  pipelines:
    profiles: {receivers: [hotspot], exporters: [pprof]}
    traces: {receivers: [hotspot], exporters: [pprof, file]}
    metrics: {receivers: [hotspot], exporters: [pprof, file]}
    logs: {receivers: [hotspot], exporters: [pprof, file]}
