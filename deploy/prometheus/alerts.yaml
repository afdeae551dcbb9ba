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
      - alert: JVMLockContention
        expr: rate(jvm_monitor_contention_time_seconds_total[5m]) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On average {{ $value | humanize }} threads of {{ $labels.job }} wait for a monitor"
          description: The lock profile shows the class and the stacks.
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
