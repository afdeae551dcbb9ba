dist:
  module: github.com/jvmtap/jvmtap/otelcol
  name: otelcol-jvmtap
  description: OpenTelemetry Collector with the hotspot receiver and the pprof exporter
  version: 0.1.0
  output_path: ./_build

receivers:
  - gomod: github.com/jvmtap/jvmtap v0.0.0
    import: github.com/jvmtap/jvmtap/receiver/hotspotreceiver
    path: ./
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0

processors:
  - gomod: github.com/jvmtap/jvmtap v0.0.0
    import: github.com/jvmtap/jvmtap/processor/sampleattributesprocessor
    path: ./
  - gomod: go.opentelemetry.io/collector/processor/batchprocessor v0.165.0
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.165.0

exporters:
  - gomod: github.com/jvmtap/jvmtap v0.0.0
    import: github.com/jvmtap/jvmtap/exporter/pprofexporter
    path: ./
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/debugexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/fileexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusexporter v0.165.0

extensions:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/healthcheckextension v0.165.0

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.71.0
