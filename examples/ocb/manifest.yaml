# A collector of your own with jvmtap's components. Put a tag or commit of jvmtap in place of v0.1.0, and run
#   go run go.opentelemetry.io/collector/cmd/builder@v0.165.0 --config manifest.yaml
# Its profiles pipelines need a flag:
#   my-collector/my-collector --feature-gates=service.profilesSupport --config=config.yaml
# For sample_attributes, add the same module under processors, with
#   import: github.com/jvmtap/jvmtap/processor/sampleattributesprocessor
dist:
  name: my-collector
  output_path: ./my-collector

receivers:
  - gomod: github.com/jvmtap/jvmtap v0.1.0
    import: github.com/jvmtap/jvmtap/receiver/hotspotreceiver

exporters:
  - gomod: github.com/jvmtap/jvmtap v0.1.0
    import: github.com/jvmtap/jvmtap/exporter/pprofexporter
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.71.0
