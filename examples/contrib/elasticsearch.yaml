# A gateway that sends a fleet's data to Elasticsearch, which needs Universal Profiling set up to take profiles.
# It needs a collector with these two components of contrib, such as otelcol-contrib, and no privileges.
#   otelcol-contrib --feature-gates=service.profilesSupport --config=elasticsearch.yaml
# Set GATEWAY (the host:port to listen on), ELASTICSEARCH (https://host:9200) and ELASTICSEARCH_API_KEY.
#
# The exporter takes only `samples` with the period type cpu, and makes a document of each timestamp. So give each agent this receiver:
#   hotspot:
#     profiles: {alloc: {enabled: false}, lock: {enabled: false}, lock_owner: {enabled: false}, off_cpu: {enabled: false}, holders: {on_growth: false}}
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:GATEWAY}  # ../gateway.yaml shows mutual TLS.

processors:
  cumulativetodelta:  # The exporter drops cumulative histograms, and jvm.gc.duration is one.
    include: {metric_types: [histogram]}

exporters:
  elasticsearch:
    endpoint: ${env:ELASTICSEARCH}
    api_key: ${env:ELASTICSEARCH_API_KEY}

service:
  pipelines:
    profiles: {receivers: [otlp], exporters: [elasticsearch]}
    traces: {receivers: [otlp], exporters: [elasticsearch]}
    metrics: {receivers: [otlp], processors: [cumulativetodelta], exporters: [elasticsearch]}
    logs: {receivers: [otlp], exporters: [elasticsearch]}
