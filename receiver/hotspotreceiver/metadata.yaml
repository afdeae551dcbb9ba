type: hotspot
display_name: HotSpot Receiver
description: Observes the HotSpot JVMs of a host from outside, and emits their profiles, spans, metrics and logs.

status:
  class: receiver
  stability:
    alpha: [profiles, traces, metrics, logs]
  unsupported_platforms: [darwin, windows]
  disable_codecov_badge: true

tests:
  # Starting needs root, so testbed/receiver does it.
  skip_lifecycle: true

resource_attributes:
  container.id:
    description: The container in the JVM's cgroup path.
    type: string
    enabled: true
  host.name:
    description: The collector's host name.
    type: string
    enabled: true
  k8s.pod.uid:
    description: The pod in the JVM's cgroup path.
    type: string
    enabled: true
  process.creation.time:
    description: When the process started, in ISO 8601.
    type: string
    enabled: true
  process.pid:
    description: The PID as the collector sees it. Profiles carry it on their samples instead.
    type: int
    enabled: true
  process.runtime.description:
    description: The virtual machine's name and version.
    type: string
    enabled: true
  process.runtime.name:
    description: The runtime's name.
    type: string
    enabled: true
  process.runtime.version:
    description: The runtime's version.
    type: string
    enabled: true
  service.instance.id:
    description: A UUID that stays the same for the life of the JVM.
    type: string
    enabled: true
  service.name:
    description: The name that the OpenTelemetry Java agent would pick, else the main class.
    type: string
    enabled: true
  service.version:
    description: The version that the OpenTelemetry Java agent would pick.
    type: string
    enabled: true

attributes:
  cause:
    description: The limit that was met, or the reason for the failure.
    type: string
  event:
    description: The event's key in the configuration.
    type: string
  jvm.buffer.pool.name:
    description: The buffer pool's name, as its MXBean has it.
    type: string
  jvm.class.name:
    description: The class, as Java source spells it.
    type: string
  jvm.debug_agent:
    description: Whether the JDWP agent is loaded.
    type: bool
  jvm.deoptimization.reason:
    description: HotSpot's name for the reason.
    type: string
  jvm.endpoint:
    description: The name of the request's local root span, "[other]" past the first 100, or "[no endpoint]" outside requests.
    type: string
  jvm.event.name:
    description: The event's key in the configuration.
    type: string
  jvm.executor.name:
    description: The name that the pool's threads share, with * for their number. Pools with the same name are added up.
    type: string
  jvm.flags:
    description: A fixed list of numeric and boolean -XX flags, as NAME=VALUE with spaces between them.
    type: string
  jvm.gc.collector:
    description: The garbage collector, such as G1.
    type: string
  jvm.memory.part:
    description: What the memory is used for.
    type: string
    enum: [heap, metaspace, code, stacks, gc, direct_buffers, mapped_buffers, malloc, files, other]
  jvm.memory.pool.name:
    description: The pool's name, as its MXBean has it.
    type: string
  jvm.memory.type:
    description: The type of memory.
    type: string
    enum: [heap, non_heap]
  jvm.thread.daemon:
    description: Whether the thread is a daemon.
    type: bool
  jvm.thread.state:
    description: The java.lang.Thread.State.
    type: string
    enum: [new, runnable, blocked, waiting, timed_waiting, terminated]
  jvm.wait.cause:
    description: Why the thread did not run.
    type: string
    enum: [lock, wait, socket, file, run_queue, throttled, carrier, stopped, pause, allocation_stall, sleep, other]
  profile:
    description: The type of profile.
    type: string
  signal:
    description: The type of pipeline.
    type: string
  thread.id:
    description: The thread's Java id, which is Thread.threadId().
    type: int
  thread.name:
    description: The thread's name.
    type: string
  thread.os.id:
    description: The thread's OS id as the JVM sees it, which jstack calls nid.
    type: int

# jvm.gc.duration is not here, because mdatagen cannot generate a histogram with attributes.
metrics:
  jvm.buffer.count:
    enabled: true
    description: Buffers in a pool.
    stability: development
    unit: "{buffer}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.buffer.pool.name]
  jvm.buffer.memory.limit:
    enabled: true
    description: Total capacity of the buffers in a pool.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.buffer.pool.name]
  jvm.buffer.memory.used:
    enabled: true
    description: Memory that the buffers in a pool use.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.buffer.pool.name]
  jvm.class.count:
    enabled: true
    description: Classes that are loaded now.
    stability: stable
    unit: "{class}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.class.loaded:
    enabled: true
    description: Classes loaded since the JVM started.
    stability: stable
    unit: "{class}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  jvm.class.unloaded:
    enabled: true
    description: Classes unloaded since the JVM started.
    stability: stable
    unit: "{class}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  jvm.compilation.count:
    enabled: true
    description: Compilations that the JIT compilers have finished.
    stability: development
    unit: "{compilation}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  jvm.compilation.stopped:
    enabled: true
    description: 1 while the JIT compilers take no new methods because the code cache is full, and otherwise 0.
    stability: development
    unit: "{jvm}"
    gauge: {value_type: int}
  jvm.compilation.time:
    enabled: true
    description: Elapsed time that the JIT compilers have spent compiling.
    stability: development
    unit: "s"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
  jvm.container.cpu.limit:
    enabled: true
    description: The lowest CPU quota of the JVM's cgroups, in cores. Absent without a quota.
    stability: development
    unit: "{cpu}"
    gauge: {value_type: double}
  jvm.container.cpu.periods:
    enabled: true
    description: Periods of the cgroup's CPU quota in which it had a thread to run. Absent without a quota.
    stability: development
    unit: "{period}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  jvm.container.cpu.throttled.periods:
    enabled: true
    description: Those periods in which the cgroup used up its quota, and had to wait for the next.
    stability: development
    unit: "{period}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  jvm.container.cpu.throttled.time:
    enabled: true
    description: Time for which the cgroup was throttled, added up over the CPUs.
    stability: development
    unit: "s"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
  jvm.container.memory.anonymous:
    enabled: true
    description: The part of the cgroup's usage that no file backs, which the kernel cannot drop. It is read with the usage, while that is over half the limit.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.container.memory.limit:
    enabled: true
    description: The lowest memory limit of the JVM's cgroup and its ancestors. Absent without a limit.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.container.memory.usage:
    enabled: true
    description: Memory that counts against that limit, with other processes and the page cache.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.cpu.count:
    enabled: true
    description: Processors that the JVM may use, by its affinity and cgroup quota.
    stability: stable
    unit: "{cpu}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.cpu.recent_utilization:
    enabled: true
    description: CPU time in the last interval, as a share of what jvm.cpu.count processors can give.
    stability: stable
    unit: "1"
    gauge: {value_type: double}
  jvm.cpu.time:
    enabled: true
    description: CPU time that the process has used.
    stability: stable
    unit: "s"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
  jvm.deoptimization.count:
    enabled: true
    description: Frames of compiled code that have been deoptimised.
    stability: development
    unit: "{deoptimization}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [jvm.deoptimization.reason]
  jvm.endpoint.allocated:
    enabled: true
    description: Heap memory that each endpoint has allocated, estimated from samples. Needs endpoints and the alloc profile.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [jvm.endpoint]
  jvm.endpoint.cpu.time:
    enabled: true
    description: CPU time of each endpoint, estimated from samples. Needs endpoints and the cpu profile.
    stability: development
    unit: "s"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [jvm.endpoint]
  jvm.endpoint.wait.time:
    enabled: true
    description: Time that each endpoint has spent off the CPU, estimated from samples. Needs endpoints and the off_cpu profile.
    stability: development
    unit: "s"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [jvm.endpoint, jvm.wait.cause]
  jvm.event.count:
    enabled: true
    description: Occurrences of each enabled event that has no metric of its own, those below its threshold included.
    stability: development
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [jvm.event.name]
  jvm.event.time:
    enabled: true
    description: Total duration of those events in jvm.event.count that have one.
    stability: development
    unit: "s"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [jvm.event.name]
  jvm.exception.count:
    enabled: true
    description: Exceptions that have recorded a stack trace. Needs the exceptions profile.
    stability: development
    unit: "{exception}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  jvm.executor.queue.size:
    enabled: true
    description: Tasks that wait for a thread of a pool. Of scheduled tasks, only those that are due.
    stability: development
    unit: "{task}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.executor.name]
  jvm.executor.task.completed:
    enabled: true
    description: Tasks that a pool has finished.
    stability: development
    unit: "{task}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [jvm.executor.name]
  jvm.executor.thread.active:
    enabled: true
    description: Threads of a pool that run a task.
    stability: development
    unit: "{thread}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.executor.name]
  jvm.executor.thread.count:
    enabled: true
    description: Threads of a pool. A pool is reported once it has been seen at work, and not while the JVM is idle.
    stability: development
    unit: "{thread}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.executor.name]
  jvm.executor.thread.limit:
    enabled: true
    description: The most threads that a pool may have.
    stability: development
    unit: "{thread}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.executor.name]
  jvm.file_descriptor.count:
    enabled: true
    description: Open file descriptors.
    stability: development
    unit: "{file_descriptor}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.file_descriptor.limit:
    enabled: true
    description: The most file descriptors that the process may have open.
    stability: development
    unit: "{file_descriptor}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.gc.humongous.size:
    enabled: true
    description: Size of G1's humongous regions, which hold objects of half a region or more.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.gc.humongous.unusable:
    enabled: true
    description: The part of those regions that lies behind the objects' ends. Absent while they take under a tenth of the heap.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.heap.class.objects:
    enabled: true
    description: Objects of the largest classes in the newest heap profile. Needs the heap profile.
    stability: development
    unit: "{object}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.class.name]
  jvm.heap.class.size:
    enabled: true
    description: Bytes of the largest classes in the newest heap profile. Needs the heap profile.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.class.name]
  jvm.heap.used_after_gc:
    enabled: true
    description: The whole heap's size after the last GC of any kind. A young GC leaves the old generation's garbage in it.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.info:
    enabled: true
    description: Always 1. Its attributes say how the JVM was set up.
    stability: development
    unit: "{jvm}"
    gauge: {value_type: int}
    attributes: [jvm.debug_agent, jvm.flags, jvm.gc.collector]
  jvm.memory.allocated:
    enabled: true
    description: Heap memory that threads have allocated.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  jvm.memory.committed:
    enabled: true
    description: Memory that a pool has committed.
    stability: stable
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.memory.pool.name, jvm.memory.type]
  jvm.memory.limit:
    enabled: true
    description: The most memory that a pool can have. Absent for a pool without a limit.
    stability: stable
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.memory.pool.name, jvm.memory.type]
  jvm.memory.major_faults:
    enabled: true
    description: Page faults that had to read from a disk. Absent while the host uses no swap space.
    stability: development
    unit: "{fault}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  jvm.memory.resident:
    enabled: true
    description: Resident memory by its use. The parts add up to the process's resident size; direct_buffers is an estimate.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.memory.part]
  jvm.memory.swapped:
    enabled: true
    description: Memory of the process that is in swap space. Absent while the host uses none.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.memory.used:
    enabled: true
    description: Memory in use in a pool.
    stability: stable
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.memory.pool.name, jvm.memory.type]
  jvm.memory.used_after_last_gc:
    enabled: true
    description: Memory in use in a pool after the last collection of that pool.
    stability: stable
    unit: "By"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.memory.pool.name, jvm.memory.type]
  jvm.monitor.contention.count:
    enabled: true
    description: Times that a thread had to wait for a monitor. Needs the monitor event.
    stability: development
    unit: "{contention}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  jvm.monitor.contention.time:
    enabled: true
    description: Time that threads have waited for monitors. Needs the monitor event.
    stability: development
    unit: "s"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
  jvm.safepoint.count:
    enabled: true
    description: Safepoints. Needs the safepoint event.
    stability: development
    unit: "{safepoint}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  jvm.safepoint.sync.time:
    enabled: true
    description: Time spent waiting for threads to reach safepoints. Needs the safepoint event.
    stability: development
    unit: "s"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
  jvm.safepoint.time:
    enabled: true
    description: Time spent in safepoints, reaching them included. Needs the safepoint event.
    stability: development
    unit: "s"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
  jvm.thread.allocated:
    enabled: false
    description: Heap memory that a platform thread has allocated, for the 100 live threads with the most.
    stability: development
    unit: "By"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [thread.id, thread.name, thread.os.id]
  jvm.thread.count:
    enabled: true
    description: Live platform threads.
    stability: stable
    unit: "{thread}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [jvm.thread.daemon, jvm.thread.state]
  jvm.thread.deadlocked:
    enabled: true
    description: Threads that are deadlocked, or pinned on every carrier while other virtual threads queue, plus one if a safepoint is overdue. Needs the deadlock event.
    stability: development
    unit: "{thread}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.thread.leak.count:
    enabled: true
    description: Threads of one name that keep growing in number, and are not one pool's. It is 0 without such a leak. Needs the thread_leak event.
    stability: development
    unit: "{thread}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.thread.virtual.count:
    enabled: true
    description: Live virtual threads.
    stability: development
    unit: "{thread}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.thread.virtual.mounted:
    enabled: true
    description: Virtual threads that are mounted on a carrier.
    stability: development
    unit: "{thread}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.thread.virtual.pinned.time:
    enabled: true
    description: Time for which carriers have waited with a virtual thread mounted, estimated from samples.
    stability: development
    unit: "s"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
  jvm.thread.virtual.queued:
    enabled: true
    description: Virtual threads that are ready to run and wait for a carrier.
    stability: development
    unit: "{thread}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  jvm.thread.wait.time:
    enabled: true
    description: Time that threads have spent off the CPU, except while idle, estimated from samples.
    stability: development
    unit: "s"
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [jvm.wait.cause]
  jvmtap.observed:
    description: Always 1. Join with it to select the series that jvmtap sends for a JVM, and not those of its Java agent.
    unit: "{jvm}"
    enabled: true
    stability: development
    gauge: {value_type: int}

telemetry:
  metrics:
    hotspot_dropped:
      enabled: true
      description: Samples and events that were lost, by the limit that they met.
      stability: alpha
      unit: "{item}"
      sum: {value_type: int, monotonic: true, async: true}
      attributes: [cause]
    hotspot_jvms:
      enabled: true
      description: JVMs that are observed now.
      stability: alpha
      unit: "{jvm}"
      gauge: {value_type: int, async: true}
    hotspot_refused:
      enabled: true
      description: Samples, spans, data points and log records that a pipeline refused or did not take in time.
      stability: alpha
      unit: "{item}"
      sum: {value_type: int, monotonic: true}
      attributes: [signal]
    hotspot_samples:
      enabled: true
      description: Samples taken.
      stability: alpha
      unit: "{sample}"
      sum: {value_type: int, monotonic: true, async: true}
      attributes: [profile]
    hotspot_shed_probes:
      enabled: true
      description: JVMs whose probe is now sampled or detached for being over probe_budget.
      stability: alpha
      unit: "{jvm}"
      gauge: {value_type: int, async: true}
      attributes: [event]
    hotspot_unreadable_jvms:
      enabled: true
      description: JVMs that were found but could not be observed.
      stability: alpha
      unit: "{jvm}"
      sum: {value_type: int, monotonic: true, async: true}
    hotspot_unwind_failures:
      enabled: true
      description: Samples whose stack has a marker frame.
      stability: alpha
      unit: "{sample}"
      sum: {value_type: int, monotonic: true, async: true}
      attributes: [cause]
