# Packages, and the tests that run them and real back ends.

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
RELEASE := _build/release
BACKENDS := prometheus jaeger

.PHONY: release dist backends test-backends test-ship test-stranger

# The binaries with VERSION stamped in. They are apart from bin/, which would otherwise be linked anew after each commit.
release: _build/ocb
	env dist.version='$(VERSION)' dist.output_path=$(RELEASE) _build/ocb --config builder-config.yaml --skip-compilation
	cp $(ADDED) $(RELEASE)
	go -C $(RELEASE) build -mod=mod -tags=ocb -ldflags='-s -w' -o bin/otelcol-jvmtap .
	go build -ldflags='-s -w -X main.version=$(VERSION)' -o $(RELEASE)/bin/jvmtap ./cmd/jvmtap

dist: release
	scripts/package '$(VERSION)' $(RELEASE)/bin

backends:
	$(foreach name,$(BACKENDS),scripts/build-backend $(name) &&) true

# The tags keep these tests, which need what their targets build, out of `go test ./...`.
test-backends: build backends
	$(ROOT_TEST) -tags=backends ./testbed/backends

test-ship: build dist
	go -C testbed/ship/kubernetes test -count=1 -vet=off .
	$(ROOT_TEST) -tags=ship ./testbed/ship -args -release='$(VERSION)'

# Builds the last commit, not the working tree.
test-stranger: _build/ocb
	$(ROOT_TEST) -tags=ship ./testbed/ship/stranger
