# jvmtap on every node, sending to a gateway. Set the image and GATEWAY, then: kubectl apply -f daemonset.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: jvmtap
  labels:
    pod-security.kubernetes.io/enforce: privileged  # No other level allows hostPID.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: jvmtap
  namespace: jvmtap
data:
  config.yaml: |
    receivers:
      hotspot:
        span_links: true
        profile_layout: timed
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
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jvmtap
  namespace: jvmtap
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: jvmtap}
  template:
    metadata:
      labels: {app.kubernetes.io/name: jvmtap}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8888"}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux, kubernetes.io/arch: amd64}
      tolerations:
        - {operator: Exists, effect: NoSchedule}
      containers:
        - name: jvmtap
          image: registry.example.com/jvmtap:0.1.0
          args: [--config=/conf/config.yaml]
          env:
            - {name: GATEWAY, value: "otel-gateway.observability:4317"}
            - {name: GOMEMLIMIT, value: 600MiB}
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - {name: health, containerPort: 13133}
            - {name: metrics, containerPort: 8888}
          startupProbe:
            httpGet: {path: /, port: health}
            periodSeconds: 5
            failureThreshold: 24
          livenessProbe:
            httpGet: {path: /, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /, port: health}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {cpu: "1", memory: 1Gi}
          securityContext:
            runAsUser: 0  # Kubernetes passes added capabilities to no other user.
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # docs/deployment.md says which kernels do without SYS_ADMIN.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYSLOG, SYS_ADMIN]
            # The runtimes' default profiles deny reading processes outside the container.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
            seccompProfile: {type: Unconfined}
          volumeMounts:
            - {name: config, mountPath: /conf, readOnly: true}
      volumes:
        - name: config
          configMap: {name: jvmtap}
