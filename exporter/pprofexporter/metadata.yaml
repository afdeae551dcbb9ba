type: pprof
display_name: pprof Exporter
description: Writes OTLP profiles as pprof files, and shows them in a local viewer, on one timeline with pauses, events and heap use.

status:
  class: exporter
  stability:
    alpha: [profiles, traces, metrics, logs]
  disable_codecov_badge: true
