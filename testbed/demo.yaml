# What `make demo` runs: every profile type, sampled faster than in production.
receivers:
  hotspot:
    span_links: true
    profile_layout: timed
    include:
      - pid: ${env:DEMO_PID}
    collection_interval: 5s
    # The hot lock is contended so often that the default of 1% would detach its probe.
    probe_budget: 20%
    profiles:
      cpu: {frequency: 99}
      wall: {enabled: true}
      heap: {enabled: true, interval: 15s}
exporters:
  pprof:
    endpoint: ${env:DEMO_VIEWER}
service:
  telemetry:
    metrics: {level: none}
  pipelines:
    profiles: {receivers: [hotspot], exporters: [pprof]}
