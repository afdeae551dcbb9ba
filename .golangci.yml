version: "2"
run:
  timeout: 25m
  build-tags: [backends, fleet, kernel, ship]
linters:
  default: standard
  enable: [depguard, errorlint, misspell, revive, unconvert]
  settings:
    # These hold the imports to the table in docs/architecture.md.
    depguard:
      rules:
        hotspot:
          files: ['${base-path}/hotspot/**', '!$test']
          list-mode: lax
          allow: [github.com/jvmtap/jvmtap/internal/bounded]
          deny:
            - {pkg: github.com/jvmtap/jvmtap, desc: hotspot reads memory and depends on nothing of ours but the cache}
            - {pkg: github.com/cilium/ebpf, desc: only unwinder knows BPF}
            - {pkg: go.opentelemetry.io, desc: only the receiver and the exporter know OpenTelemetry}
        unwinder:
          files: ['${base-path}/unwinder/**', '!$test']
          deny:
            - {pkg: go.opentelemetry.io, desc: only the receiver and the exporter know OpenTelemetry}
            - {pkg: github.com/jvmtap/jvmtap/internal/model, desc: unwinder knows no names}
            - {pkg: github.com/jvmtap/jvmtap/internal/jvm/naming, desc: unwinder knows no names}
        internal:
          files: ['${base-path}/internal/**', '!${base-path}/internal/pprof/convert/**', '!${base-path}/internal/setting/section/**', '!$test']
          deny:
            - {pkg: go.opentelemetry.io, desc: only the receiver and the exporter know OpenTelemetry}
            - {pkg: github.com/cilium/ebpf, desc: only unwinder knows BPF}
            - {pkg: github.com/jvmtap/jvmtap/exporter, desc: data flows from internal to the components}
            - {pkg: github.com/jvmtap/jvmtap/receiver, desc: data flows from internal to the components}
        elf:
          files: ['${base-path}/internal/elf/**', '!$test']
          list-mode: lax
          allow: [github.com/jvmtap/jvmtap/internal/elf, github.com/jvmtap/jvmtap/internal/bounded]
          deny:
            - {pkg: github.com/jvmtap/jvmtap, desc: elf reads files and knows no JVMs}
        jvm:
          files: ['${base-path}/internal/jvm/**', '!$test']
          deny:
            - {pkg: github.com/jvmtap/jvmtap/internal/signal, desc: signals build on a JVM and it knows none of them}
            - {pkg: github.com/jvmtap/jvmtap/internal/engine, desc: the engine builds on a JVM}
        signal:
          files: ['${base-path}/internal/signal/**', '!$test']
          deny:
            - {pkg: github.com/jvmtap/jvmtap/internal/signal/, desc: no signal imports another; what they share belongs in internal/jvm}
            - {pkg: github.com/jvmtap/jvmtap/internal/engine, desc: the engine lists the signals}
            - {pkg: github.com/jvmtap/jvmtap/internal/elf/probesite, desc: signals get their instructions from internal/jvm/hooks}
        receiver:
          files: ['${base-path}/receiver/**', '!$test']
          deny:
            - {pkg: github.com/cilium/ebpf, desc: only unwinder knows BPF}
            - {pkg: github.com/jvmtap/jvmtap/hotspot, desc: the receiver knows no memory layouts}
            - {pkg: github.com/jvmtap/jvmtap/unwinder, desc: the receiver gets plain values from the engine}
        exporter:
          files: ['${base-path}/exporter/**', '${base-path}/processor/**', '${base-path}/internal/pprof/**', '!$test']
          deny:
            - {pkg: github.com/jvmtap/jvmtap/hotspot, desc: the exporter knows no JVMs}
            - {pkg: github.com/jvmtap/jvmtap/unwinder, desc: the exporter knows no JVMs}
            - {pkg: github.com/jvmtap/jvmtap/receiver, desc: the exporter knows no JVMs}
            - {pkg: github.com/jvmtap/jvmtap/internal/engine, desc: the exporter knows no JVMs}
            - {pkg: github.com/jvmtap/jvmtap/internal/jvm, desc: the exporter knows no JVMs}
            - {pkg: github.com/jvmtap/jvmtap/internal/signal, desc: the exporter knows no JVMs}
            - {pkg: github.com/jvmtap/jvmtap/internal/model, desc: the exporter knows no JVMs}
        command:
          files: ['${base-path}/cmd/**', '!$test']
          deny:
            - {pkg: github.com/cilium/ebpf, desc: only unwinder knows BPF}
            - {pkg: go.opentelemetry.io, desc: only the receiver and the exporter know OpenTelemetry}
            - {pkg: github.com/jvmtap/jvmtap/unwinder, desc: the command is a thin layer over the engine}
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
