# Every key and every component of the release, with values other than the defaults. command_line_names has since been removed.
receivers:
  otlp: {protocols: {grpc: {endpoint: 'localhost:4317'}}}
  hotspot:
    collection_interval: 30s
    debug_dirs: [/srv/debug]
    defer_to_kubernetes: true
    exact_inlining: true
    profile_layout: summed
    span_links: true
    events:
      deadlock: {enabled: false, stack: true, threshold: 7s}
      class_init: {enabled: false, stack: true, threshold: 7ms}
      class_load: {enabled: true, stack: true, threshold: 7ms}
      compile: {enabled: false, stack: true, threshold: 7ms}
      compiled_method: {enabled: true, stack: true, threshold: 7ms}
      deoptimization: {enabled: true, stack: true, threshold: 7ms}
      gc: {enabled: false, stack: true, threshold: 7ms}
      monitor: {enabled: false, stack: true, threshold: 7ms}
      notify: {enabled: true, stack: true, threshold: 7ms}
      out_of_memory: {enabled: false, stack: false, threshold: 7ms}
      park: {enabled: true, stack: true, threshold: 7ms}
      pinned: {enabled: true, stack: true, threshold: 7ms}
      safepoint: {enabled: false, stack: true, threshold: 7ms}
      sleep: {enabled: true, stack: true, threshold: 7ms}
      thread: {enabled: true, stack: true, threshold: 7ms}
      unpark: {enabled: true, stack: true, threshold: 7ms}
      vm_operation: {enabled: false, stack: true, threshold: 7ms}
      wait: {enabled: true, stack: true, threshold: 7ms}
      yield: {enabled: true, stack: true, threshold: 7ms}
    exclude: [{cgroup: kubepods, main: Main$, pid: 8, service_name: ^shop-, user: ^app$}]
    include: [{cgroup: kubepods, main: Main$, pid: 7, service_name: ^shop-, user: ^app$}]
    max_depth: 2049
    metrics:
      jvm.buffer.count: {aggregation_strategy: max, attributes: [jvm.buffer.pool.name], enabled: false}
      jvm.buffer.memory.limit: {aggregation_strategy: max, attributes: [jvm.buffer.pool.name], enabled: false}
      jvm.buffer.memory.used: {aggregation_strategy: max, attributes: [jvm.buffer.pool.name], enabled: false}
      jvm.memory.resident: {aggregation_strategy: max, attributes: [jvm.memory.part], enabled: false}
      jvm.container.memory.limit: {enabled: false}
      jvm.container.memory.usage: {enabled: false}
      jvm.exception.count: {enabled: false}
      jvm.file_descriptor.count: {enabled: false}
      jvm.file_descriptor.limit: {enabled: false}
      jvm.thread.deadlocked: {enabled: false}
      jvm.thread.virtual.count: {enabled: false}
      jvm.thread.virtual.mounted: {enabled: false}
      jvm.thread.virtual.pinned.time: {enabled: false}
      jvm.thread.virtual.queued: {enabled: false}
      jvm.class.count: {enabled: false}
      jvm.class.loaded: {enabled: false}
      jvm.class.unloaded: {enabled: false}
      jvm.compilation.count: {enabled: false}
      jvm.compilation.time: {enabled: false}
      jvm.cpu.count: {enabled: false}
      jvm.cpu.recent_utilization: {enabled: false}
      jvm.cpu.time: {enabled: false}
      jvm.deoptimization.count: {aggregation_strategy: max, attributes: [jvm.deoptimization.reason], enabled: false}
      jvm.event.count: {aggregation_strategy: max, attributes: [jvm.event.name], enabled: false}
      jvm.event.time: {aggregation_strategy: max, attributes: [jvm.event.name], enabled: false}
      jvm.gc.duration: {attributes: [jvm.gc.name, jvm.gc.action, jvm.gc.cause], enabled: false}
      jvm.heap.class.objects: {aggregation_strategy: max, attributes: [jvm.class.name], enabled: false}
      jvm.heap.class.size: {aggregation_strategy: max, attributes: [jvm.class.name], enabled: false}
      jvm.memory.allocated: {enabled: false}
      jvm.memory.committed: {aggregation_strategy: max, attributes: [jvm.memory.pool.name, jvm.memory.type], enabled: false}
      jvm.memory.limit: {aggregation_strategy: max, attributes: [jvm.memory.pool.name, jvm.memory.type], enabled: false}
      jvm.memory.used: {aggregation_strategy: max, attributes: [jvm.memory.pool.name, jvm.memory.type], enabled: false}
      jvm.memory.used_after_last_gc: {aggregation_strategy: max, attributes: [jvm.memory.pool.name, jvm.memory.type], enabled: false}
      jvm.monitor.contention.count: {enabled: false}
      jvm.monitor.contention.time: {enabled: false}
      jvm.safepoint.count: {enabled: false}
      jvm.safepoint.sync.time: {enabled: false}
      jvm.safepoint.time: {enabled: false}
      jvm.thread.allocated: {aggregation_strategy: max, attributes: [thread.id, thread.name], enabled: true}
      jvm.thread.count: {aggregation_strategy: max, attributes: [jvm.thread.daemon, jvm.thread.state], enabled: false}
    probe_budget: 0.02
    profiles:
      exceptions: {enabled: true}
      holders: {enabled: true, interval: 2h0m0s}
      max_trace_gib: 9
      native: {enabled: true}
      alloc: {enabled: false}
      cpu: {enabled: false, frequency: 20}
      heap: {enabled: true, interval: 1h0m0s}
      lock: {enabled: false}
      wall: {enabled: true, frequency: 6}
    resource_attributes:
      container.id: {enabled: false, metrics_exclude: [{strict: a}, {regexp: b}], metrics_include: [{strict: a}, {regexp: b}]}
      host.name: {enabled: false, metrics_exclude: [{strict: a}, {regexp: b}], metrics_include: [{strict: a}, {regexp: b}]}
      k8s.pod.uid: {enabled: false, metrics_exclude: [{strict: a}, {regexp: b}], metrics_include: [{strict: a}, {regexp: b}]}
      process.creation.time: {enabled: false, metrics_exclude: [{strict: a}, {regexp: b}], metrics_include: [{strict: a}, {regexp: b}]}
      process.pid: {enabled: false, metrics_exclude: [{strict: a}, {regexp: b}], metrics_include: [{strict: a}, {regexp: b}]}
      process.runtime.description: {enabled: false, metrics_exclude: [{strict: a}, {regexp: b}], metrics_include: [{strict: a}, {regexp: b}]}
      process.runtime.name: {enabled: false, metrics_exclude: [{strict: a}, {regexp: b}], metrics_include: [{strict: a}, {regexp: b}]}
      process.runtime.version: {enabled: false, metrics_exclude: [{strict: a}, {regexp: b}], metrics_include: [{strict: a}, {regexp: b}]}
      service.instance.id: {enabled: false, metrics_exclude: [{strict: a}, {regexp: b}], metrics_include: [{strict: a}, {regexp: b}]}
      service.name: {enabled: false, metrics_exclude: [{strict: a}, {regexp: b}], metrics_include: [{strict: a}, {regexp: b}]}
      service.version: {enabled: false, metrics_exclude: [{strict: a}, {regexp: b}], metrics_include: [{strict: a}, {regexp: b}]}
processors:
  sample_attributes: {keys: [host.name]}
  batch:
  memory_limiter: {check_interval: 1s, limit_mib: 1024}
exporters:
  pprof: {directory: /var/lib/profiles, retention: 48h0m0s, max_size: 7000000, endpoint: 'localhost:4041'}
  otlp_grpc: {endpoint: 'localhost:4317'}
  otlp_http: {endpoint: 'http://localhost:4318'}
  prometheus: {endpoint: 'localhost:9464'}
  file: {path: ./telemetry.jsonl}
  debug:
extensions:
  health_check:
service:
  pipelines:
    profiles: {receivers: [hotspot], exporters: [pprof]}
