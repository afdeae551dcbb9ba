# Everything to a vendor's OTLP endpoint, over TLS with the system's root certificates.
# Set OTLP_ENDPOINT (https://host:port) and OTLP_API_KEY. The service reads them from /etc/default/jvmtap.
# Profiles go to /v1development/profiles. If the vendor answers 404 there, remove that pipeline or give it the pprof exporter.
receivers:
  hotspot:
    span_links: true
    endpoints: true

exporters:
  otlp_http:
    endpoint: ${env:OTLP_ENDPOINT}
    headers:
      Authorization: Bearer ${env:OTLP_API_KEY}  # Some vendors name another header.

service:
  pipelines:
    profiles: {receivers: [hotspot], exporters: [otlp_http]}
    traces: {receivers: [hotspot], exporters: [otlp_http]}
    metrics: {receivers: [hotspot], exporters: [otlp_http]}
    logs: {receivers: [hotspot], exporters: [otlp_http]}
