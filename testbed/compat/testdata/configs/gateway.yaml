# Takes everything from agents that run agent.yaml, and needs no privileges. Put your back ends in place of these exporters.
# Set GATEWAY (the host:port to listen on), and TLS_DIR to a folder with ca.crt, tls.crt and tls.key.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:GATEWAY}
        tls:
          client_ca_file: ${env:TLS_DIR}/ca.crt
          cert_file: ${env:TLS_DIR}/tls.crt
          key_file: ${env:TLS_DIR}/tls.key

processors:
  memory_limiter: {check_interval: 1s, limit_mib: 1024}  # Past it, agents keep their data and retry.

exporters:
  pprof:
    directory: ./profiles
  file:
    path: ./telemetry.jsonl
    rotation: {max_megabytes: 100, max_backups: 3}

service:
  pipelines:
    profiles: {receivers: [otlp], processors: [memory_limiter], exporters: [pprof]}
    traces: {receivers: [otlp], processors: [memory_limiter], exporters: [file]}
    metrics: {receivers: [otlp], processors: [memory_limiter], exporters: [file]}
    logs: {receivers: [otlp], processors: [memory_limiter], exporters: [file]}
