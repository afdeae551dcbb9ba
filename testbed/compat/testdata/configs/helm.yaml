receivers:
  hotspot:
    resource_attributes:
      host.name: {enabled: false}
exporters:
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
    profiles: {receivers: [hotspot], exporters: [otlp_grpc]}
    traces: {receivers: [hotspot], exporters: [otlp_grpc]}
    metrics: {receivers: [hotspot], exporters: [otlp_grpc]}
    logs: {receivers: [hotspot], exporters: [otlp_grpc]}
