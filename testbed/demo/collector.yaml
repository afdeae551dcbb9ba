# What `make demo` adds to deploy/config.yaml. The rates, the interval and the budgets stay as they are shipped.
receivers:
  hotspot:
    include:
      - pid: ${env:DEMO_OLD_PID}
      - pid: ${env:DEMO_NEW_PID}
    # Scans on a schedule, so that the tour need not wait until the leak is dangerous.
    profiles:
      heap: {enabled: true, interval: 20s}
      holders: {enabled: true, interval: 20s}
  # The shop's own spans, from its Java agent.
  otlp:
    protocols:
      http: {endpoint: "${env:DEMO_OTLP}"}
exporters:
  pprof:
    directory: ${env:DEMO_DIRECTORY}
    endpoint: ${env:DEMO_VIEWER}
service:
  pipelines:
    traces: {receivers: [hotspot, otlp]}
