# The tests in testbed/ and unwinder/ load BPF programs. They are compiled as you, and run as root.
ROOT_PACKAGES := ./testbed/... ./unwinder/...
PLAIN_PACKAGES = $(shell go list ./... | grep -vE '/(testbed|unwinder)(/|$$)')
ifeq ($(shell id -u),0)
# Dropping every capability shows that the other tests need none.
PLAIN := -exec 'setpriv --bounding-set=-all --inh-caps=-all'
else
AS_ROOT := -exec 'sudo env PATH=$(PATH) JVMTAP_TOOLS=$(JVMTAP_TOOLS) CI=$(CI) ASYNC_PROFILER=$(ASYNC_PROFILER)'
endif
ROOT_TEST := go test -count=1 -vet=off $(AS_ROOT)

.PHONY: test test-tools test-kernel accuracy bench soak demo

test-tools:
	scripts/install test

test: test-tools build
	go test -count=1 -vet=off $(PLAIN) $(PLAIN_PACKAGES)
	$(ROOT_TEST) -timeout 20m $(ROOT_PACKAGES)

test-kernel:
	scripts/install kernel
	go test -count=1 -vet=off -tags=kernel -run TestBoot -v ./testbed/kernel

accuracy: test-tools
	cd testbed/stacks && $(ROOT_TEST) -timeout 1h -run 'TestAccuracy|TestRunningThreads|TestHardFrames' -bench InlineAttribution -benchtime 1x -args -full

# ASYNC_PROFILER=DIR, a folder with bin/asprof, adds that profiler to the comparison.
BENCH ?= .
bench: test-tools build
	cd testbed/bench && $(ROOT_TEST) -timeout 1h -run '^$$' -bench '$(BENCH)' -benchtime 1x

soak: test-tools build
	$(ROOT_TEST) -timeout 2h -v ./testbed/reliability -args -full

demo: build
	scripts/install demo
	scripts/demo
