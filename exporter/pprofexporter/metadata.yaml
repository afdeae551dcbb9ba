type: pprof
display_name: pprof Exporter
description: Writes OTLP profiles as pprof files, and shows them in a local viewer.

status:
  class: exporter
  stability:
    alpha: [profiles]
  disable_codecov_badge: true
