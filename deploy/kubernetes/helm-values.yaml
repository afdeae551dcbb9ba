# The same agent as daemonset.yaml, from the chart open-telemetry/opentelemetry-collector. Set the image and GATEWAY.
mode: daemonset
image: {repository: registry.example.com/jvmtap, tag: 0.1.0}
extraEnvs:
  - {name: GATEWAY, value: "otel-gateway.observability:4317"}

hostPID: true
serviceAccount: {automountServiceAccountToken: false}
nodeSelector: {kubernetes.io/os: linux, kubernetes.io/arch: amd64}
tolerations:
  - {operator: Exists, effect: NoSchedule}
resources:
  requests: {cpu: 50m, memory: 256Mi}
  limits: {cpu: "1", memory: 1Gi}
startupProbe:
  httpGet: {path: /, port: 13133}
  periodSeconds: 5
  failureThreshold: 24
securityContext:
  runAsUser: 0
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
    add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYSLOG, SYS_ADMIN]
  appArmorProfile: {type: Unconfined}
  seLinuxOptions: {type: spc_t}
  seccompProfile: {type: Unconfined}

# The agent receives nothing, so it takes none of the node's ports.
ports:
  otlp: {enabled: false}
  otlp-http: {enabled: false}
  jaeger-compact: {enabled: false}
  jaeger-thrift: {enabled: false}
  jaeger-grpc: {enabled: false}
  zipkin: {enabled: false}
  metrics: {enabled: true}
podAnnotations: {prometheus.io/scrape: "true", prometheus.io/port: "8888"}

# `config` would be merged with the chart's default, whose receivers this image lacks.
alternateConfig:
  receivers:
    hotspot:
      span_links: true
      profile_layout: timed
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
