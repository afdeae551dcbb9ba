version: "2"
run:
  timeout: 25m
  build-tags: [backends, fleet, kernel, ship]
linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, revive, unconvert]
  settings:
    gocritic:
      disable-all: true
      enabled-checks: [initClause]  # No side effect in the header of an if or a switch.
    # These hold the imports to the table in docs/architecture.md.
    depguard:
      rules:
        hotspot:
          files: ['${base-path}/hotspot/**', '!${base-path}/hotspot/internal/hotspottest/**', '!$test']
          list-mode: lax
          allow: [github.com/jvmtap/jvmtap/hotspot, github.com/jvmtap/jvmtap/internal/bounded]
          deny:
            - {pkg: github.com/jvmtap/jvmtap, desc: hotspot reads memory and depends on nothing of ours but the cache}
            - {pkg: github.com/cilium/ebpf, desc: only unwinder knows BPF}
            - {pkg: go.opentelemetry.io, desc: only the receiver and the exporter know OpenTelemetry}
        hotspot-remote:
          files: ['${base-path}/hotspot/remote/**', '${base-path}/hotspot/internal/unsigned5/**', '!$test']
          list-mode: lax
          deny:
            - {pkg: github.com/jvmtap/jvmtap/hotspot, desc: these decode bytes and know no JVM}
        hotspot-vmstructs:
          files: ['${base-path}/hotspot/vmstructs/**', '!$test']
          list-mode: lax
          allow:
            - github.com/jvmtap/jvmtap/hotspot/remote
          deny:
            - {pkg: github.com/jvmtap/jvmtap/hotspot, desc: vmstructs knows only the memory}
        hotspot-oops:
          files: ['${base-path}/hotspot/oops/**', '${base-path}/hotspot/x86/**', '!$test']
          list-mode: lax
          allow:
            - github.com/jvmtap/jvmtap/hotspot/remote
            - github.com/jvmtap/jvmtap/hotspot/vmstructs
            - github.com/jvmtap/jvmtap/hotspot/internal/unsigned5
          deny:
            - {pkg: github.com/jvmtap/jvmtap/hotspot, desc: oops and x86 build on vmstructs alone}
        hotspot-code-and-threads:
          files: ['${base-path}/hotspot/classloader/**', '${base-path}/hotspot/codecache/**', '${base-path}/hotspot/javathread/**', '${base-path}/hotspot/tracer/**', '!$test']
          list-mode: lax
          allow:
            - github.com/jvmtap/jvmtap/hotspot/remote
            - github.com/jvmtap/jvmtap/hotspot/vmstructs
            - github.com/jvmtap/jvmtap/hotspot/oops
            - github.com/jvmtap/jvmtap/hotspot/x86
            - github.com/jvmtap/jvmtap/hotspot/internal/unsigned5
          deny:
            - {pkg: github.com/jvmtap/jvmtap/hotspot, desc: these build on oops and not on each other}
        hotspot-locks-and-pools:
          files: ['${base-path}/hotspot/executor/**', '${base-path}/hotspot/locking/**', '${base-path}/hotspot/mempool/**', '!$test']
          list-mode: lax
          allow:
            - github.com/jvmtap/jvmtap/hotspot/remote
            - github.com/jvmtap/jvmtap/hotspot/vmstructs
            - github.com/jvmtap/jvmtap/hotspot/oops
            - github.com/jvmtap/jvmtap/hotspot/x86
            - github.com/jvmtap/jvmtap/hotspot/codecache
            - github.com/jvmtap/jvmtap/hotspot/javathread
          deny:
            - {pkg: github.com/jvmtap/jvmtap/hotspot, desc: these build on code and threads and not on each other}
        hotspot-top:
          files: ['${base-path}/hotspot/vthread/**', '${base-path}/hotspot/heapscan/**', '!$test']
          list-mode: lax
          allow:
            - github.com/jvmtap/jvmtap/hotspot/remote
            - github.com/jvmtap/jvmtap/hotspot/vmstructs
            - github.com/jvmtap/jvmtap/hotspot/oops
            - github.com/jvmtap/jvmtap/hotspot/x86
            - github.com/jvmtap/jvmtap/hotspot/javathread
            - github.com/jvmtap/jvmtap/hotspot/locking
            - github.com/jvmtap/jvmtap/hotspot/mempool
          deny:
            - {pkg: github.com/jvmtap/jvmtap/hotspot, desc: only package hotspot itself imports these two}
        hotspot-instructions:
          files: ['${base-path}/hotspot/**', '!${base-path}/hotspot/x86/**']
          deny:
            - {pkg: golang.org/x/arch, desc: only hotspot/x86 decodes instructions}
        unwinder:
          files: ['${base-path}/unwinder/**', '!$test']
          list-mode: lax
          allow:
            - github.com/jvmtap/jvmtap/hotspot
            - github.com/jvmtap/jvmtap/unwinder
            - github.com/jvmtap/jvmtap/internal/cfa
            - github.com/jvmtap/jvmtap/internal/marker
            - github.com/jvmtap/jvmtap/internal/percpu
          deny:
            - {pkg: debug/elf, desc: unwinder parses no ELF files}
            - {pkg: go.opentelemetry.io, desc: only the receiver and the exporter know OpenTelemetry}
            - {pkg: github.com/jvmtap/jvmtap, desc: unwinder knows no names and no files and imports only hotspot and the leaf helpers}
        leaf:
          files: ['${base-path}/internal/{bounded,cfa,marker,percpu}/**', '!$test']
          deny:
            - {pkg: github.com/jvmtap/jvmtap, desc: hotspot and unwinder may import these so they import nothing of ours}
        internal:
          files: ['${base-path}/internal/**', '!${base-path}/internal/format/otlp/**', '!${base-path}/internal/setting/section/**', '!$test']
          deny:
            - {pkg: go.opentelemetry.io, desc: only the receiver and the exporter know OpenTelemetry}
            - {pkg: github.com/cilium/ebpf, desc: only unwinder knows BPF}
            - {pkg: github.com/jvmtap/jvmtap/exporter, desc: data flows from internal to the components}
            - {pkg: github.com/jvmtap/jvmtap/receiver, desc: data flows from internal to the components}
        elf:
          files: ['${base-path}/internal/elf/**', '!$test']
          list-mode: lax
          allow: [github.com/jvmtap/jvmtap/internal/elf, github.com/jvmtap/jvmtap/internal/bounded, github.com/jvmtap/jvmtap/internal/cfa]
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
        format:
          files: ['${base-path}/internal/format/**', '!${base-path}/internal/format/jstack/**', '!$test']
          list-mode: lax
          allow:
            - github.com/jvmtap/jvmtap/internal/format/pprof
            - github.com/jvmtap/jvmtap/internal/marker
            - github.com/jvmtap/jvmtap/internal/model
            - github.com/jvmtap/jvmtap/internal/terminal
          deny:
            - {pkg: github.com/jvmtap/jvmtap, desc: a format knows only the model}
        store:
          files: ['${base-path}/internal/store/**', '!$test']
          deny:
            - {pkg: github.com/jvmtap/jvmtap/internal/query, desc: queries read the store}
            - {pkg: github.com/jvmtap/jvmtap/internal/viewer, desc: the viewer asks queries}
            - {pkg: github.com/jvmtap/jvmtap/internal/format/otlp, desc: the store takes pprof and the model}
        query:
          files: ['${base-path}/internal/query/**', '!$test']
          deny:
            - {pkg: github.com/jvmtap/jvmtap/internal/viewer, desc: the viewer asks queries}
            - {pkg: github.com/jvmtap/jvmtap/internal/format/otlp, desc: queries read the store}
            - {pkg: github.com/jvmtap/jvmtap/internal/diagnosis, desc: a diagnosis asks queries}
            - {pkg: net/http, desc: queries serve the command too}
        diagnosis:
          files: ['${base-path}/internal/diagnosis/**', '!$test']
          deny:
            - {pkg: github.com/jvmtap/jvmtap/internal/viewer, desc: the viewer asks for a diagnosis}
            - {pkg: github.com/google/pprof, desc: checks read the store through queries}
        exporter:
          files:
            - ${base-path}/exporter/**
            - ${base-path}/processor/**
            - ${base-path}/internal/store/**
            - ${base-path}/internal/query/**
            - ${base-path}/internal/diagnosis/**
            - ${base-path}/internal/frames/**
            - ${base-path}/internal/requests/**
            - ${base-path}/internal/viewer/**
            - '!$test'
          deny:
            - {pkg: github.com/jvmtap/jvmtap/hotspot, desc: stored data needs no live JVM}
            - {pkg: github.com/jvmtap/jvmtap/unwinder, desc: stored data needs no live JVM}
            - {pkg: github.com/jvmtap/jvmtap/receiver, desc: stored data needs no live JVM}
            - {pkg: github.com/jvmtap/jvmtap/internal/engine, desc: stored data needs no live JVM}
            - {pkg: github.com/jvmtap/jvmtap/internal/jvm, desc: stored data needs no live JVM}
            - {pkg: github.com/jvmtap/jvmtap/internal/signal, desc: stored data needs no live JVM}
        command:
          files: ['${base-path}/cmd/**', '!$test']
          list-mode: lax
          allow: [github.com/jvmtap/jvmtap/receiver/hotspotreceiver/points]
          deny:
            - {pkg: github.com/cilium/ebpf, desc: only unwinder knows BPF}
            - {pkg: go.opentelemetry.io, desc: only the receiver and the exporter know OpenTelemetry}
            - {pkg: github.com/jvmtap/jvmtap/unwinder, desc: the command is a thin layer over the engine}
            - {pkg: github.com/jvmtap/jvmtap/receiver, desc: the command writes its formats from the model}
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-same-issues: 0
  max-issues-per-linter: 0
