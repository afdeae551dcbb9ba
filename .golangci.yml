version: "2"
run:
  timeout: 10m
linters:
  default: standard
  enable: [errorlint, misspell, revive, unconvert]
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
