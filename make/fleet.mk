# Contrib's exporters for a fleet. They take minutes to compile, so .ci/run leaves them out.
.PHONY: test-fleet

test-fleet: build
	scripts/install fleet
	$(foreach name,clickhouse elasticsearch,go -C testbed/fleet/$(name) build -ldflags='-s -w' -o $(CURDIR)/_build/fleet/$(name) . &&) true
	$(ROOT_TEST) -tags=fleet -v ./testbed/fleet
