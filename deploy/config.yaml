# Profiles every JVM on this host into ./profiles, which for the service is /var/lib/jvmtap/profiles.
# `jvmtap view FOLDER` shows them beside pauses and heap use. This config opens no port and needs no back end.
# For a back end, start from one of the files in examples/.
receivers:
  hotspot:
    span_links: true
    endpoints: true

exporters:
  pprof:
    directory: ./profiles
    retention: 24h
    max_size: 5GiB
    # endpoint: localhost:4041  # A viewer. The log has its address, with the token.

service:
  telemetry:
    metrics: {level: none}  # Otherwise served on localhost:8888, which another collector may hold.
  pipelines:
    profiles: {receivers: [hotspot], exporters: [pprof]}
    traces: {receivers: [hotspot], exporters: [pprof]}
    metrics: {receivers: [hotspot], exporters: [pprof]}
    logs: {receivers: [hotspot], exporters: [pprof]}
