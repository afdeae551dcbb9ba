groups:
  - name: jvm
    rules:
      - alert: JVMDeadlocked
        expr: jvm_thread_deadlocked > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} hangs on {{ $value }} of its threads"
          description: Its jvm.deadlock log record has the threads, their stacks and the locks.
      - alert: JVMPoolStuck
        expr: jvm_executor_queue_size * (increase(jvm_executor_task_completed_total[2m]) == bool 0) > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "The pool {{ $labels.jvm_executor_name }} of {{ $labels.job }} finishes nothing, while {{ $value }} tasks wait"
          description: Its jvm.executor.stuck log record has a thread dump.
      - alert: JVMPausedOften
        expr: rate(jvm_safepoint_time_seconds_total[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} is stopped for {{ $value | humanizePercentage }} of the time"
          description: Its jvm.safepoint traces name the operation and the GC cause.
      # The limits are not summed, since each generation of ZGC has the whole heap as its limit.
      - alert: JVMHeapNearlyFull
        expr: >-
          sum by (job, instance) ({__name__=~"(jvmtap_)?jvm_memory_used_after_last_gc_bytes", jvm_memory_type="heap"})
          / max by (job, instance) ({__name__=~"(jvmtap_)?jvm_memory_limit_bytes", jvm_memory_type="heap"}) > 0.9
          and on (job, instance) jvmtap_observed
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} keeps {{ $value | humanizePercentage }} of its largest heap pool after collections"
          description: Run jvmtap heap to see which classes hold it.
      # The low point and the long wait keep this quiet while the old generation only fills with garbage and is emptied again.
      - alert: JVMHeapKeepsRising
        expr: >-
          min_over_time(jvm_heap_used_after_gc_bytes[1h])
          / on (job, instance) max by (job, instance) ({__name__=~"(jvmtap_)?jvm_memory_limit_bytes", jvm_memory_type="heap"}) > 0.5
          and on (job, instance) clamp_min(predict_linear(jvm_heap_used_after_gc_bytes[3h], 43200), 0)
          / on (job, instance) max by (job, instance) ({__name__=~"(jvmtap_)?jvm_memory_limit_bytes", jvm_memory_type="heap"}) > 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The heap of {{ $labels.job }} keeps rising, and holds {{ $value | humanizePercentage }} of its limit after collections"
          description: jvmtap report names the holder, or says that the rise may be garbage which no GC of the old generation has freed yet.
      - alert: JVMLockContention
        expr: sum by (job, instance) (rate(jvm_thread_wait_time_seconds_total{jvm_wait_cause="lock"}[5m])) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On average {{ $value | humanize }} threads of {{ $labels.job }} wait for a lock"
          description: The lock profile shows the class and the waiters, and lock_owner what the owner did meanwhile.
      - alert: JVMCPUThrottled
        expr: rate(jvm_container_cpu_throttled_periods_total[5m]) / rate(jvm_container_cpu_periods_total[5m]) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} uses up its CPU quota in {{ $value | humanizePercentage }} of the periods"
          description: Raise the container's CPU limit. Long pauses and lock waits may be only the effect.
      # The floor keeps this quiet for a JVM that hardly runs.
      - alert: JVMWaitsForCPU
        expr: >-
          sum by (job, instance) (rate(jvm_thread_wait_time_seconds_total{jvm_wait_cause="run_queue"}[5m]))
          / clamp_min(sum by (job, instance) (rate({__name__=~"(jvmtap_)?jvm_cpu_time_seconds_total"}[5m])), 0.25) > 4
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The threads of {{ $labels.job }} wait for a CPU at least {{ $value | humanize }} times as long as they run"
          description: Other processes take the host's CPUs, or the JVM has too many busy threads. Long pauses and lock waits may be only the effect.
      - alert: JVMSlowToReachSafepoints
        expr: rate(jvm_safepoint_sync_time_seconds_total[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} waits for its threads to stop for {{ $value | humanizePercentage }} of the time"
          description: Its jvm.safepoint.slow log records have the thread and its stack.
      - alert: JVMCallsSystemGC
        expr: rate(jvm_event_count_total{jvm_event_name="system_gc"}[5m]) * 60 > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} calls System.gc() {{ $value | humanize }} times a minute"
          description: Its jvm.system_gc log records have the caller.
      - alert: JVMAllocationStalls
        expr: sum by (job, instance) (rate(jvm_thread_wait_time_seconds_total{jvm_wait_cause="allocation_stall"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On average {{ $value | humanize }} threads of {{ $labels.job }} wait for the collector to free memory"
          description: The heap is too small for the rate of allocation, or is full. jvmtap report says which.
      # The ends are not measured while there are few such regions.
      - alert: JVMHumongousWaste
        expr: >-
          sum by (job, instance) (jvm_gc_humongous_unusable_bytes or 0 * jvm_gc_humongous_size_bytes)
          / max by (job, instance) ({__name__=~"(jvmtap_)?jvm_memory_limit_bytes", jvm_memory_type="heap"}) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the heap of {{ $labels.job }} is the unusable ends of humongous regions"
          description: Raise -XX:G1HeapRegionSize, or make the large arrays smaller.
      - alert: JVMDeoptimizationStorm
        expr: sum by (job, instance) (rate(jvm_deoptimization_count_total[5m])) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} deoptimises compiled code {{ $value | humanize }} times a second"
          description: Its jvm.deoptimization.storm log records have the method and the reason.
      - alert: JVMCodeCacheFull
        expr: avg_over_time(jvm_compilation_stopped[5m]) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The JIT compiler of {{ $labels.job }} is off for {{ $value | humanizePercentage }} of the time"
          description: The code cache is full. Raise -XX:ReservedCodeCacheSize.
      - alert: JVMMetaspaceNearlyFull
        expr: >-
          max by (job, instance, jvm_memory_pool_name) ({__name__=~"(jvmtap_)?jvm_memory_committed_bytes", jvm_memory_pool_name=~"Metaspace|Compressed Class Space"})
          / max by (job, instance, jvm_memory_pool_name) ({__name__=~"(jvmtap_)?jvm_memory_limit_bytes"}) > 0.9
          and on (job, instance) jvmtap_observed
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has committed {{ $value | humanizePercentage }} of its {{ $labels.jvm_memory_pool_name }}"
          description: If class loaders leak, its jvm.class_loader.leak log records name them.
      - alert: JVMThreadLeak
        expr: jvm_thread_leak_count > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has leaked {{ $value }} threads"
          description: Its jvm.thread.leak log records have the threads' name and who starts them.
  - name: jvmtap
    rules:
      - alert: JvmtapLosesData
        expr: rate(otelcol_hotspot_dropped_total[5m]) > 0 or rate(otelcol_hotspot_refused_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The collector {{ $labels.instance }} loses data ({{ $labels.cause }}{{ $labels.signal }})"
          description: Its log names the cause once.
      - alert: JvmtapQueueNearlyFull
        expr: otelcol_exporter_queue_size / otelcol_exporter_queue_capacity > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The queue of {{ $labels.exporter }} on {{ $labels.instance }} is {{ $value | humanizePercentage }} full"
          description: Data is lost once it is full. Check the gateway or back end.
