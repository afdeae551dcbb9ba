# The same agent as daemonset.yaml, from the chart open-telemetry/opentelemetry-collector. Set the image and GATEWAY, then:
#   helm repo add open-telemetry https://open-telemetry.github.io/opentelemetry-helm-charts
#   helm install jvmtap open-telemetry/opentelemetry-collector -n jvmtap --create-namespace -f helm-values.yaml
#   kubectl create secret generic jvmtap-tls -n jvmtap --from-file=ca.crt --from-file=tls.crt --from-file=tls.key
mode: daemonset
image: {repository: registry.example.com/jvmtap, tag: 0.1.0}
extraVolumes:
  - name: tls
    secret: {secretName: jvmtap-tls}

hostPID: true
clusterRole:
  create: true
  rules:
    - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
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
    add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYSLOG, IPC_LOCK, SYS_ADMIN]
  appArmorProfile: {type: Unconfined}
  seLinuxOptions: {type: spc_t}
  seccompProfile: {type: Unconfined}

initContainers:
  # Contrib's k8s_attributes, which otelcol-jvmtap lacks. It adds names to the agent's data on the way to the gateway.
  - name: names
    image: otel/opentelemetry-collector-contrib:0.165.0
    args: [--config=env:CONFIG, --feature-gates=service.profilesSupport]
    restartPolicy: Always  # A sidecar: it starts before the agent and stops after it.
    env:
      - {name: GATEWAY, value: "otel-gateway.observability:4317"}
      - {name: GOMEMLIMIT, value: 200MiB}
      - name: NODE_NAME
        valueFrom:
          fieldRef: {fieldPath: spec.nodeName}
      - name: CONFIG
        value: |
          receivers:
            otlp: {protocols: {grpc: {endpoint: "127.0.0.1:14317"}}}
          processors:
            k8s_attributes:
              filter: {node_from_env_var: NODE_NAME}
              wait_for_metadata: true
              wait_for_metadata_timeout: 1m
              pod_association:
                - sources: [{from: resource_attribute, name: k8s.pod.uid}]
              extract:
                otel_annotations: true
                metadata: [k8s.namespace.name, k8s.pod.name, k8s.node.name, k8s.container.name, k8s.deployment.name,
                  k8s.statefulset.name, k8s.daemonset.name, k8s.cronjob.name, k8s.job.name, service.name, service.version]
          exporters:
            otlp_grpc:
              endpoint: ${env:GATEWAY}
              tls: {ca_file: /tls/ca.crt, cert_file: /tls/tls.crt, key_file: /tls/tls.key, reload_interval: 1h}
              # A failure goes back to the agent, which tries again.
              sending_queue: {enabled: false}
              retry_on_failure: {enabled: false}
          service:
            telemetry: {metrics: {level: none}}
            pipelines:
              profiles: {receivers: [otlp], processors: [k8s_attributes], exporters: [otlp_grpc]}
              traces: {receivers: [otlp], processors: [k8s_attributes], exporters: [otlp_grpc]}
              metrics: {receivers: [otlp], processors: [k8s_attributes], exporters: [otlp_grpc]}
              logs: {receivers: [otlp], processors: [k8s_attributes], exporters: [otlp_grpc]}
    volumeMounts:
      - {name: tls, mountPath: /tls, readOnly: true}
    resources:
      requests: {cpu: 10m, memory: 128Mi}
      limits: {memory: 384Mi}
    securityContext:
      runAsUser: 10001
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}

# The agent listens only inside its pod, so it takes none of the node's ports.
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
      endpoints: true
      defer_to_kubernetes: true
      resource_attributes:
        host.name: {enabled: false}
  exporters:
    otlp_grpc:  # To the sidecar. While the gateway is away, data waits in this queue.
      endpoint: 127.0.0.1:14317
      tls: {insecure: true}
      compression: none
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
