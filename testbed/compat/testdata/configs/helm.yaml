receivers:
  hotspot:
    span_links: true
    profile_layout: timed
    defer_to_kubernetes: true
    resource_attributes:
      host.name: {enabled: false}
  otlp/named: {protocols: {grpc: {endpoint: "127.0.0.1:14318"}}}
processors:
  sample_attributes:  # Repeats the service, namespace, workload and pod on samples, for Pyroscope.
exporters:
  otlp_grpc/names:
    endpoint: 127.0.0.1:14317
    tls: {insecure: true}
    compression: none
    sending_queue: {sizer: bytes, queue_size: 8388608}
    retry_on_failure: {initial_interval: 1s}
  otlp_grpc:
    endpoint: ${env:GATEWAY}
    tls: {insecure: true}
    sending_queue: {sizer: bytes, queue_size: 33554432}
    retry_on_failure: {initial_interval: 1s, max_elapsed_time: 0s}
extensions:
  health_check:
    endpoint: "[${env:MY_POD_IP}]:13133"
service:
  extensions: [health_check]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus: {host: "${env:MY_POD_IP}", port: 8888, without_type_suffix: false, without_units: false}
  pipelines:
    profiles/unnamed: {receivers: [hotspot], exporters: [otlp_grpc/names]}
    traces/unnamed: {receivers: [hotspot], exporters: [otlp_grpc/names]}
    metrics/unnamed: {receivers: [hotspot], exporters: [otlp_grpc/names]}
    logs/unnamed: {receivers: [hotspot], exporters: [otlp_grpc/names]}
    profiles: {receivers: [otlp/named], processors: [sample_attributes], exporters: [otlp_grpc]}
    traces: {receivers: [otlp/named], exporters: [otlp_grpc]}
    metrics: {receivers: [otlp/named], exporters: [otlp_grpc]}
    logs: {receivers: [otlp/named], exporters: [otlp_grpc]}
