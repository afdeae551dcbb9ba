# The same flags everywhere let the binaries and the tests share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := -buildvcs=false -trimpath
# JDKs, linters and other programs that the tests need go here.
export JVMTAP_TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/jvmtap

# Folders are listed too, so that removing a file rebuilds.
SOURCES := go.mod go.sum $(shell find $(wildcard cmd exporter hotspot internal receiver unwinder) \
	-name testdata -prune -o ! -name '*_test.go' ! -name '*.md' -print)

# These join the files that ocb generates.
ADDED := $(wildcard cmd/otelcol-jvmtap/*.go)

.PHONY: build
build: bin/otelcol-jvmtap $(if $(wildcard cmd/jvmtap),bin/jvmtap)

_build/ocb: tools/go.mod tools/go.sum
	go -C tools build -o ../$@ go.opentelemetry.io/collector/cmd/builder
	@touch $@

_build/main.go: builder-config.yaml go.mod go.sum _build/ocb $(ADDED)
	_build/ocb --config builder-config.yaml --skip-compilation
	cp $(ADDED) _build
	@touch $@

# -mod=mod lets a new import of a module that go.mod already has build without another run of ocb.
bin/otelcol-jvmtap: _build/main.go $(SOURCES)
	go -C _build build -mod=mod -tags=ocb -ldflags='-s -w' -o ../$@ .
	@touch $@

bin/jvmtap: $(SOURCES)
	go build -ldflags='-s -w' -o $@ ./cmd/jvmtap
	@touch $@

include make/*.mk

.DELETE_ON_ERROR:
