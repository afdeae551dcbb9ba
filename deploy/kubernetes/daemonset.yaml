# jvmtap on every node, sending to a gateway such as examples/gateway.yaml over mutual TLS. Set the image and GATEWAY, then:
#   kubectl apply -f daemonset.yaml
#   kubectl create secret generic jvmtap-tls -n jvmtap --from-file=ca.crt --from-file=tls.crt --from-file=tls.key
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
        endpoints: true
        defer_to_kubernetes: true
        resource_attributes:
          host.name: {enabled: false}  # It would be this pod's name. k8s.node.name has the node's.
    exporters:
      otlp_grpc:  # To the sidecar. While the gateway is away, data waits in this queue.
        endpoint: 127.0.0.1:14317
        tls: {insecure: true}
        compression: none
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
apiVersion: v1
kind: ServiceAccount
metadata:
  name: jvmtap
  namespace: jvmtap
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: jvmtap
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: jvmtap
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: jvmtap}
subjects:
  - {kind: ServiceAccount, name: jvmtap, namespace: jvmtap}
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
      serviceAccountName: jvmtap
      nodeSelector: {kubernetes.io/os: linux, kubernetes.io/arch: amd64}
      tolerations:
        - {operator: Exists, effect: NoSchedule}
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
      containers:
        - name: jvmtap
          image: registry.example.com/jvmtap:0.1.0
          args: [--config=/conf/config.yaml]
          env:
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
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYSLOG, IPC_LOCK, SYS_ADMIN]
            # The runtimes' default profiles deny reading processes outside the container. appArmorProfile needs Kubernetes 1.30.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
            seccompProfile: {type: Unconfined}
          volumeMounts:
            - {name: config, mountPath: /conf, readOnly: true}
      volumes:
        - name: config
          configMap: {name: jvmtap}
        - name: tls
          secret: {secretName: jvmtap-tls}
