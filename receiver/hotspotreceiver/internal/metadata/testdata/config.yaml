default:
all_set:
  metrics:
    jvm.buffer.count:
      enabled: true
      attributes: ["jvm.buffer.pool.name"]
    jvm.buffer.memory.limit:
      enabled: true
      attributes: ["jvm.buffer.pool.name"]
    jvm.buffer.memory.used:
      enabled: true
      attributes: ["jvm.buffer.pool.name"]
    jvm.class.count:
      enabled: true
    jvm.class.loaded:
      enabled: true
    jvm.class.unloaded:
      enabled: true
    jvm.compilation.count:
      enabled: true
    jvm.compilation.stopped:
      enabled: true
    jvm.compilation.time:
      enabled: true
    jvm.container.cpu.limit:
      enabled: true
    jvm.container.cpu.periods:
      enabled: true
    jvm.container.cpu.throttled.periods:
      enabled: true
    jvm.container.cpu.throttled.time:
      enabled: true
    jvm.container.memory.anonymous:
      enabled: true
    jvm.container.memory.limit:
      enabled: true
    jvm.container.memory.usage:
      enabled: true
    jvm.cpu.count:
      enabled: true
    jvm.cpu.recent_utilization:
      enabled: true
    jvm.cpu.time:
      enabled: true
    jvm.deoptimization.count:
      enabled: true
      attributes: ["jvm.deoptimization.reason"]
    jvm.endpoint.allocated:
      enabled: true
      attributes: ["jvm.endpoint"]
    jvm.endpoint.cpu.time:
      enabled: true
      attributes: ["jvm.endpoint"]
    jvm.endpoint.wait.time:
      enabled: true
      attributes: ["jvm.endpoint","jvm.wait.cause"]
    jvm.event.count:
      enabled: true
      attributes: ["jvm.event.name"]
    jvm.event.time:
      enabled: true
      attributes: ["jvm.event.name"]
    jvm.exception.count:
      enabled: true
    jvm.executor.queue.size:
      enabled: true
      attributes: ["jvm.executor.name"]
    jvm.executor.task.completed:
      enabled: true
      attributes: ["jvm.executor.name"]
    jvm.executor.thread.active:
      enabled: true
      attributes: ["jvm.executor.name"]
    jvm.executor.thread.count:
      enabled: true
      attributes: ["jvm.executor.name"]
    jvm.executor.thread.limit:
      enabled: true
      attributes: ["jvm.executor.name"]
    jvm.file_descriptor.count:
      enabled: true
    jvm.file_descriptor.limit:
      enabled: true
    jvm.gc.humongous.size:
      enabled: true
    jvm.gc.humongous.unusable:
      enabled: true
    jvm.heap.class.objects:
      enabled: true
      attributes: ["jvm.class.name"]
    jvm.heap.class.size:
      enabled: true
      attributes: ["jvm.class.name"]
    jvm.heap.used_after_gc:
      enabled: true
    jvm.info:
      enabled: true
      attributes: ["jvm.debug_agent","jvm.flags","jvm.gc.collector"]
    jvm.memory.allocated:
      enabled: true
    jvm.memory.committed:
      enabled: true
      attributes: ["jvm.memory.pool.name","jvm.memory.type"]
    jvm.memory.limit:
      enabled: true
      attributes: ["jvm.memory.pool.name","jvm.memory.type"]
    jvm.memory.major_faults:
      enabled: true
    jvm.memory.resident:
      enabled: true
      attributes: ["jvm.memory.part"]
    jvm.memory.swapped:
      enabled: true
    jvm.memory.used:
      enabled: true
      attributes: ["jvm.memory.pool.name","jvm.memory.type"]
    jvm.memory.used_after_last_gc:
      enabled: true
      attributes: ["jvm.memory.pool.name","jvm.memory.type"]
    jvm.monitor.contention.count:
      enabled: true
    jvm.monitor.contention.time:
      enabled: true
    jvm.safepoint.count:
      enabled: true
    jvm.safepoint.sync.time:
      enabled: true
    jvm.safepoint.time:
      enabled: true
    jvm.thread.allocated:
      enabled: true
      attributes: ["thread.id","thread.name","thread.os.id"]
    jvm.thread.count:
      enabled: true
      attributes: ["jvm.thread.daemon","jvm.thread.state"]
    jvm.thread.deadlocked:
      enabled: true
    jvm.thread.leak.count:
      enabled: true
    jvm.thread.virtual.count:
      enabled: true
    jvm.thread.virtual.mounted:
      enabled: true
    jvm.thread.virtual.pinned.time:
      enabled: true
    jvm.thread.virtual.queued:
      enabled: true
    jvm.thread.wait.time:
      enabled: true
      attributes: ["jvm.wait.cause"]
    jvmtap.observed:
      enabled: true
  resource_attributes:
    container.id:
      enabled: true
    host.name:
      enabled: true
    k8s.pod.uid:
      enabled: true
    process.creation.time:
      enabled: true
    process.pid:
      enabled: true
    process.runtime.description:
      enabled: true
    process.runtime.name:
      enabled: true
    process.runtime.version:
      enabled: true
    service.instance.id:
      enabled: true
    service.name:
      enabled: true
    service.version:
      enabled: true
reaggregate_set:
  metrics:
    jvm.buffer.count:
      enabled: true
      attributes: []
    jvm.buffer.memory.limit:
      enabled: true
      attributes: []
    jvm.buffer.memory.used:
      enabled: true
      attributes: []
    jvm.class.count:
      enabled: true
    jvm.class.loaded:
      enabled: true
    jvm.class.unloaded:
      enabled: true
    jvm.compilation.count:
      enabled: true
    jvm.compilation.stopped:
      enabled: true
    jvm.compilation.time:
      enabled: true
    jvm.container.cpu.limit:
      enabled: true
    jvm.container.cpu.periods:
      enabled: true
    jvm.container.cpu.throttled.periods:
      enabled: true
    jvm.container.cpu.throttled.time:
      enabled: true
    jvm.container.memory.anonymous:
      enabled: true
    jvm.container.memory.limit:
      enabled: true
    jvm.container.memory.usage:
      enabled: true
    jvm.cpu.count:
      enabled: true
    jvm.cpu.recent_utilization:
      enabled: true
    jvm.cpu.time:
      enabled: true
    jvm.deoptimization.count:
      enabled: true
      attributes: []
    jvm.endpoint.allocated:
      enabled: true
      attributes: []
    jvm.endpoint.cpu.time:
      enabled: true
      attributes: []
    jvm.endpoint.wait.time:
      enabled: true
      attributes: []
    jvm.event.count:
      enabled: true
      attributes: []
    jvm.event.time:
      enabled: true
      attributes: []
    jvm.exception.count:
      enabled: true
    jvm.executor.queue.size:
      enabled: true
      attributes: []
    jvm.executor.task.completed:
      enabled: true
      attributes: []
    jvm.executor.thread.active:
      enabled: true
      attributes: []
    jvm.executor.thread.count:
      enabled: true
      attributes: []
    jvm.executor.thread.limit:
      enabled: true
      attributes: []
    jvm.file_descriptor.count:
      enabled: true
    jvm.file_descriptor.limit:
      enabled: true
    jvm.gc.humongous.size:
      enabled: true
    jvm.gc.humongous.unusable:
      enabled: true
    jvm.heap.class.objects:
      enabled: true
      attributes: []
    jvm.heap.class.size:
      enabled: true
      attributes: []
    jvm.heap.used_after_gc:
      enabled: true
    jvm.info:
      enabled: true
      attributes: []
    jvm.memory.allocated:
      enabled: true
    jvm.memory.committed:
      enabled: true
      attributes: []
    jvm.memory.limit:
      enabled: true
      attributes: []
    jvm.memory.major_faults:
      enabled: true
    jvm.memory.resident:
      enabled: true
      attributes: []
    jvm.memory.swapped:
      enabled: true
    jvm.memory.used:
      enabled: true
      attributes: []
    jvm.memory.used_after_last_gc:
      enabled: true
      attributes: []
    jvm.monitor.contention.count:
      enabled: true
    jvm.monitor.contention.time:
      enabled: true
    jvm.safepoint.count:
      enabled: true
    jvm.safepoint.sync.time:
      enabled: true
    jvm.safepoint.time:
      enabled: true
    jvm.thread.allocated:
      enabled: true
      attributes: []
    jvm.thread.count:
      enabled: true
      attributes: []
    jvm.thread.deadlocked:
      enabled: true
    jvm.thread.leak.count:
      enabled: true
    jvm.thread.virtual.count:
      enabled: true
    jvm.thread.virtual.mounted:
      enabled: true
    jvm.thread.virtual.pinned.time:
      enabled: true
    jvm.thread.virtual.queued:
      enabled: true
    jvm.thread.wait.time:
      enabled: true
      attributes: []
    jvmtap.observed:
      enabled: true
  resource_attributes:
    container.id:
      enabled: true
    host.name:
      enabled: true
    k8s.pod.uid:
      enabled: true
    process.creation.time:
      enabled: true
    process.pid:
      enabled: true
    process.runtime.description:
      enabled: true
    process.runtime.name:
      enabled: true
    process.runtime.version:
      enabled: true
    service.instance.id:
      enabled: true
    service.name:
      enabled: true
    service.version:
      enabled: true
none_set:
  metrics:
    jvm.buffer.count:
      enabled: false
      attributes: ["jvm.buffer.pool.name"]
    jvm.buffer.memory.limit:
      enabled: false
      attributes: ["jvm.buffer.pool.name"]
    jvm.buffer.memory.used:
      enabled: false
      attributes: ["jvm.buffer.pool.name"]
    jvm.class.count:
      enabled: false
    jvm.class.loaded:
      enabled: false
    jvm.class.unloaded:
      enabled: false
    jvm.compilation.count:
      enabled: false
    jvm.compilation.stopped:
      enabled: false
    jvm.compilation.time:
      enabled: false
    jvm.container.cpu.limit:
      enabled: false
    jvm.container.cpu.periods:
      enabled: false
    jvm.container.cpu.throttled.periods:
      enabled: false
    jvm.container.cpu.throttled.time:
      enabled: false
    jvm.container.memory.anonymous:
      enabled: false
    jvm.container.memory.limit:
      enabled: false
    jvm.container.memory.usage:
      enabled: false
    jvm.cpu.count:
      enabled: false
    jvm.cpu.recent_utilization:
      enabled: false
    jvm.cpu.time:
      enabled: false
    jvm.deoptimization.count:
      enabled: false
      attributes: ["jvm.deoptimization.reason"]
    jvm.endpoint.allocated:
      enabled: false
      attributes: ["jvm.endpoint"]
    jvm.endpoint.cpu.time:
      enabled: false
      attributes: ["jvm.endpoint"]
    jvm.endpoint.wait.time:
      enabled: false
      attributes: ["jvm.endpoint","jvm.wait.cause"]
    jvm.event.count:
      enabled: false
      attributes: ["jvm.event.name"]
    jvm.event.time:
      enabled: false
      attributes: ["jvm.event.name"]
    jvm.exception.count:
      enabled: false
    jvm.executor.queue.size:
      enabled: false
      attributes: ["jvm.executor.name"]
    jvm.executor.task.completed:
      enabled: false
      attributes: ["jvm.executor.name"]
    jvm.executor.thread.active:
      enabled: false
      attributes: ["jvm.executor.name"]
    jvm.executor.thread.count:
      enabled: false
      attributes: ["jvm.executor.name"]
    jvm.executor.thread.limit:
      enabled: false
      attributes: ["jvm.executor.name"]
    jvm.file_descriptor.count:
      enabled: false
    jvm.file_descriptor.limit:
      enabled: false
    jvm.gc.humongous.size:
      enabled: false
    jvm.gc.humongous.unusable:
      enabled: false
    jvm.heap.class.objects:
      enabled: false
      attributes: ["jvm.class.name"]
    jvm.heap.class.size:
      enabled: false
      attributes: ["jvm.class.name"]
    jvm.heap.used_after_gc:
      enabled: false
    jvm.info:
      enabled: false
      attributes: ["jvm.debug_agent","jvm.flags","jvm.gc.collector"]
    jvm.memory.allocated:
      enabled: false
    jvm.memory.committed:
      enabled: false
      attributes: ["jvm.memory.pool.name","jvm.memory.type"]
    jvm.memory.limit:
      enabled: false
      attributes: ["jvm.memory.pool.name","jvm.memory.type"]
    jvm.memory.major_faults:
      enabled: false
    jvm.memory.resident:
      enabled: false
      attributes: ["jvm.memory.part"]
    jvm.memory.swapped:
      enabled: false
    jvm.memory.used:
      enabled: false
      attributes: ["jvm.memory.pool.name","jvm.memory.type"]
    jvm.memory.used_after_last_gc:
      enabled: false
      attributes: ["jvm.memory.pool.name","jvm.memory.type"]
    jvm.monitor.contention.count:
      enabled: false
    jvm.monitor.contention.time:
      enabled: false
    jvm.safepoint.count:
      enabled: false
    jvm.safepoint.sync.time:
      enabled: false
    jvm.safepoint.time:
      enabled: false
    jvm.thread.allocated:
      enabled: false
      attributes: ["thread.id","thread.name","thread.os.id"]
    jvm.thread.count:
      enabled: false
      attributes: ["jvm.thread.daemon","jvm.thread.state"]
    jvm.thread.deadlocked:
      enabled: false
    jvm.thread.leak.count:
      enabled: false
    jvm.thread.virtual.count:
      enabled: false
    jvm.thread.virtual.mounted:
      enabled: false
    jvm.thread.virtual.pinned.time:
      enabled: false
    jvm.thread.virtual.queued:
      enabled: false
    jvm.thread.wait.time:
      enabled: false
      attributes: ["jvm.wait.cause"]
    jvmtap.observed:
      enabled: false
  resource_attributes:
    container.id:
      enabled: false
    host.name:
      enabled: false
    k8s.pod.uid:
      enabled: false
    process.creation.time:
      enabled: false
    process.pid:
      enabled: false
    process.runtime.description:
      enabled: false
    process.runtime.name:
      enabled: false
    process.runtime.version:
      enabled: false
    service.instance.id:
      enabled: false
    service.name:
      enabled: false
    service.version:
      enabled: false
filter_set_include:
  resource_attributes:
    container.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
    host.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    k8s.pod.uid:
      enabled: true
      metrics_include:
        - regexp: ".*"
    process.creation.time:
      enabled: true
      metrics_include:
        - regexp: ".*"
    process.pid:
      enabled: true
      metrics_include:
        - regexp: ".*"
    process.runtime.description:
      enabled: true
      metrics_include:
        - regexp: ".*"
    process.runtime.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    process.runtime.version:
      enabled: true
      metrics_include:
        - regexp: ".*"
    service.instance.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
    service.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    service.version:
      enabled: true
      metrics_include:
        - regexp: ".*"
filter_set_exclude:
  resource_attributes:
    container.id:
      enabled: true
      metrics_exclude:
        - strict: "container.id-val"
    host.name:
      enabled: true
      metrics_exclude:
        - strict: "host.name-val"
    k8s.pod.uid:
      enabled: true
      metrics_exclude:
        - strict: "k8s.pod.uid-val"
    process.creation.time:
      enabled: true
      metrics_exclude:
        - strict: "process.creation.time-val"
    process.pid:
      enabled: true
      metrics_exclude:
        - regexp: ".*"
    process.runtime.description:
      enabled: true
      metrics_exclude:
        - strict: "process.runtime.description-val"
    process.runtime.name:
      enabled: true
      metrics_exclude:
        - strict: "process.runtime.name-val"
    process.runtime.version:
      enabled: true
      metrics_exclude:
        - strict: "process.runtime.version-val"
    service.instance.id:
      enabled: true
      metrics_exclude:
        - strict: "service.instance.id-val"
    service.name:
      enabled: true
      metrics_exclude:
        - strict: "service.name-val"
    service.version:
      enabled: true
      metrics_exclude:
        - strict: "service.version-val"
