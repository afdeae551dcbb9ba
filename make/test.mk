# Tests are compiled as you. Those in testbed/ and unwinder/ load BPF programs, and run as root.
ROOT_PACKAGES := ./testbed/... ./unwinder/...
UNIT_PACKAGES = $(shell go list ./... | grep -vE '/testbed(/|$$)')
# These start no goroutine, and the race detector would spend minutes on their tests of size limits.
SEQUENTIAL_PACKAGES = $(shell go list ./internal/format/otlp)
RACED_PACKAGES = $(filter-out $(SEQUENTIAL_PACKAGES),$(UNIT_PACKAGES))
# These have tests that need a JDK, but not root.
JDK_PACKAGES = $(shell go list -f '{{.ImportPath}} {{.TestImports}} {{.XTestImports}}' ./... | \
	awk '/testbed\/jvmtest/ && $$1 !~ /\/(testbed|unwinder)(\/|$$)/ { print $$1 }')
ifeq ($(shell id -u),0)
# As nobody in a user namespace, a test has no privilege and can still read the checkout.
AS_NOBODY := -exec 'unshare --map-user=65534 --map-group=65534'
# Dropping every capability shows that reading a JVM needs none.
POWERLESS := -exec 'setpriv --bounding-set=-all --inh-caps=-all'
else
AS_ROOT := -exec 'sudo --preserve-env=JVMTAP_JDKS,CI env PATH=$(PATH) JVMTAP_TOOLS=$(JVMTAP_TOOLS)'
endif
# Packages take turns, since each one's timers and probes would fire in the others' JVMs.
ROOT_TEST := go test -count=1 -vet=off -p=1 $(AS_ROOT)

.PHONY: test test-unit compile-unit test-newest test-race test-tools test-kernel captures accuracy bench soak demo

test-tools:
	scripts/install test

# With -short, a test that asks jvmtest for a JDK or for root is skipped. Any other way to a JVM fails, since
# none starts with that option.
test-unit:
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 JAVA_TOOL_OPTIONS=-XX:+UnitTestsStartNoJVM \
		go test -count=1 -vet=off -race -short $(AS_NOBODY) $(RACED_PACKAGES)
	go test -count=1 -vet=off -short $(AS_NOBODY) $(SEQUENTIAL_PACKAGES)

compile-unit:
	CGO_ENABLED=1 go test -count=1 -vet=off -race -exec true $(RACED_PACKAGES) >/dev/null

# The unit tests come last, so that CI can compile them meanwhile.
test: test-tools build
	go test -count=1 -vet=off $(POWERLESS) $(JDK_PACKAGES)
	$(ROOT_TEST) -timeout 20m $(ROOT_PACKAGES)
	$(MAKE) test-newest test-unit

# One short test of each signal.
SIGNAL_TESTS := testbed/stacks:TestAccuracy$$/Sql testbed/events:TestEveryEventOnEveryJDK testbed/cli:TestStackAgreesWithJstack testbed/cli:CyclesOfEveryKind \
	testbed/profiles:TestKnownAllocDividesItsBytes testbed/profiles:TestLockShowsContention testbed/profiles:TestWallAddsUpToElapsedTime \
	internal/signal/metrics:TestAgreesWithMXBeans/jdk/UseG1GC$$ internal/signal/heap:TestEqualsJcmdAfterAFullGC/UseG1GC/[+]UseCompressedOops \
	internal/signal/heap:TestKnownLeaks/UseZGC
test-newest:
	@$(call run-each,$(SIGNAL_TESTS),JVMTAP_JDKS=newest $(ROOT_TEST))

# These run the engine in the test's own process. The first has every profile, event and metric at once.
RACE_TESTS := testbed/compat:TestSignalNames testbed/links:TestWaitsAndPausesJoinTheirRequest testbed/receiver:TestLifecycle
test-race:
	@$(call run-each,$(RACE_TESTS),CGO_ENABLED=1 JVMTAP_JDKS=21 $(ROOT_TEST) -race)

# run-each gives each PACKAGE:TESTS of a list to a go test command. One that matches no test fails.
run-each = set -f; for test in $(1); do \
		output=$$($(2) -run "$${test\#*:}" "./$${test%%:*}" 2>&1); status=$$?; echo "$$output"; \
		case $$status$$output in 0*'no tests to run'*|[1-9]*) exit 1;; esac; \
	done

test-kernel:
	scripts/install kernel
	$(ROOT_TEST) -tags=kernel -run TestBoot -v ./testbed/kernel

# Records anew what the walker's tests replay, for when it reads other memory than before.
captures: test-tools
	$(ROOT_TEST) -run 'TestCapture/$(RULE)' ./testbed/stacks -args -captures='$(CURDIR)/unwinder/testdata'

# `make test` leaves these JDKs out, so they get the tests of every signal here.
LATER_JDKS := 26 27 28
# Each step can be made alone, after `scripts/install accuracy apps`.
ACCURACY_STEPS := $(addprefix accuracy-,stacks links memory hangs locks waits virtual alloc troubles names apps incidents diagnosis endpoints later-jdks heap death inlining)
.PHONY: $(ACCURACY_STEPS)
# A step that lacks a JDK must fail, as in CI, or it would pass without measuring anything.
$(ACCURACY_STEPS): export CI := true

accuracy: test-tools build
	scripts/install accuracy apps
	scripts/run-steps $(ACCURACY_STEPS)

accuracy-stacks:
	cd testbed/stacks && JVMTAP_JDKS="$${JVMTAP_JDKS:-8 11 17 21 25 $(LATER_JDKS)}" $(ROOT_TEST) -timeout 1h -run 'TestAccuracy|TestRecursion|TestRunningThreads|TestHardFrames|TestVirtualRequests|TestMovingChunks' -args -full
accuracy-links:
	cd testbed/links && $(ROOT_TEST) -timeout 1h -v -run OwnRequestsIDs -args -full
accuracy-memory:
	JVMTAP_JDKS="$${JVMTAP_JDKS:-8 11 17 21 25 $(LATER_JDKS)}" $(ROOT_TEST) -timeout 1h ./testbed/memory -args -full
accuracy-hangs:
	cd testbed/cli && $(ROOT_TEST) -timeout 1h -run NeverSaidToHang -args -full
accuracy-locks:
	cd testbed/profiles && JVMTAP_JDKS="$${JVMTAP_JDKS:-21 25 newest}" $(ROOT_TEST) -v -run ModernContend -args -full
accuracy-waits:
	cd testbed/profiles && JVMTAP_JDKS="$${JVMTAP_JDKS:-8 11 17 21 25 $(LATER_JDKS)}" $(ROOT_TEST) -timeout 1h -parallel 1 -v -run 'OffCPU|LockOwner|ToldApart' -skip VirtualThread -args -full
accuracy-virtual:
	cd testbed/profiles && JVMTAP_JDKS="$${JVMTAP_JDKS:-21 25 newest}" $(ROOT_TEST) -v -run 'WaitOfAVirtualThread|StuckVirtualThreads' -args -full
	cd testbed/incidents && JVMTAP_JDKS="$${JVMTAP_JDKS:-21 25 newest}" $(ROOT_TEST) -timeout 1h -v -run VirtualThreads -args -full
accuracy-alloc:
	cd testbed/storms && JVMTAP_JDKS="$${JVMTAP_JDKS:-8 11 17 21 25 $(LATER_JDKS)}" $(ROOT_TEST) -timeout 1h -v -args -full
accuracy-troubles:
	JVMTAP_JDKS="$${JVMTAP_JDKS:-8 11 17 21 25 $(LATER_JDKS)}" $(ROOT_TEST) -timeout 1h ./testbed/troubles -args -full
accuracy-names:
	cd testbed/discovery && $(ROOT_TEST) -run TestNamesAreTheAgents -args -agents
accuracy-apps:
	cd testbed/apps && $(ROOT_TEST) -timeout 2h -args -full
accuracy-diagnosis:
	cd testbed/diagnosis && JVMTAP_JDKS="$${JVMTAP_JDKS:-8 11 17 21 25 newest}" $(ROOT_TEST) -timeout 2h -args -full
accuracy-incidents:
	cd testbed/incidents && $(ROOT_TEST) -v -run SmallHeapLeaks -args -full
accuracy-endpoints:
	cd testbed/endpoints && $(ROOT_TEST) -timeout 1h -v -args -full
accuracy-later-jdks:
	JVMTAP_JDKS="$${JVMTAP_JDKS:-$(LATER_JDKS)}" $(ROOT_TEST) -timeout 1h ./hotspot/... ./internal/signal/heap ./internal/signal/metrics \
		./testbed/profiles ./testbed/events ./testbed/cli
accuracy-heap:
	cd internal/signal/heap && $(ROOT_TEST) -timeout 1h -v -run 'Holders|KnownLeaks|BusyTomcat|MemoryOfATr' -args -full
accuracy-death:
	cd testbed/death && JVMTAP_JDKS="$${JVMTAP_JDKS:-8 11 17 21 25 newest}" $(ROOT_TEST) -timeout 1h -args -full
accuracy-inlining:
	cd testbed/inlining && $(ROOT_TEST) -timeout 1h -run TestAccuracy -args -full

BENCH ?= .
bench: test-tools build _build/released/bin/otelcol-jvmtap
	scripts/install rivals
	cd testbed/bench && $(ROOT_TEST) -timeout 2h -v -run '^$$' -bench '$(BENCH)' -benchtime 1x

RELEASED := 7e45a04
_build/released/bin/otelcol-jvmtap:
	mkdir -p _build/released
	git archive $(RELEASED) | tar -x -C _build/released
	$(MAKE) -C _build/released bin/otelcol-jvmtap

soak: test-tools build
	$(ROOT_TEST) -timeout 2h -v ./testbed/reliability -args -full

demo: build
	scripts/install demo
	scripts/demo
