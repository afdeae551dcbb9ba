receivers:
  hotspot:
    resource_attributes:
      host.name: {enabled: false}  # It would be this pod's name. The gateway adds the node's.
exporters:
  otlp_grpc:
    endpoint: ${env:GATEWAY}
    tls: {insecure: true}  # examples/agent.yaml shows mutual TLS.
    sending_queue: {sizer: bytes, queue_size: 33554432}
    retry_on_failure: {initial_interval: 1s, max_elapsed_time: 0s}
extensions:
  health_check:
    endpoint: "[${env:POD_IP}]:13133"
service:
  extensions: [health_check]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus: {host: "${env:POD_IP}", port: 8888, without_type_suffix: false, without_units: false}
  pipelines:
    profiles: {receivers: [hotspot], exporters: [otlp_grpc]}
    traces: {receivers: [hotspot], exporters: [otlp_grpc]}
    metrics: {receivers: [hotspot], exporters: [otlp_grpc]}
    logs: {receivers: [hotspot], exporters: [otlp_grpc]}
