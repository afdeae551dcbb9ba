.PHONY: lint-tools generate lint lint-generated lint-source

lint-tools:
	scripts/install lint

generate: lint-tools
	clang-format-19 -i unwinder/bpf/*
	PATH="$(JVMTAP_TOOLS)/bin:$$PATH" go generate ./...

lint: lint-generated lint-source

# The BPF C is compiled with -Wall -Werror by generate. Generated code must be as committed.
lint-generated: lint-tools
	clang-format-19 --dry-run -Werror unwinder/bpf/*
	before=$$(git diff HEAD | cksum; git status --porcelain) && $(MAKE) generate && \
		test "$$before" = "$$(git diff HEAD | cksum; git status --porcelain)" || \
		{ git status --short; echo 'Generated code was out of date: commit what `make generate` writes.'; exit 1; }

# golangci-lint's cache has absolute paths, so one that checkouts share reports the files of a checkout that is gone.
lint-source: lint-tools
	go vet ./...
	CONDA_PREFIX="$(JVMTAP_TOOLS)/typescript" PATH="$(JVMTAP_TOOLS)/typescript/bin:$$PATH" tsc -p internal/viewer/script
	PATH="$(JVMTAP_TOOLS)/lint/bin:$$PATH" GOLANGCI_LINT_CACHE='$(CURDIR)/_build/lint-cache' golangci-lint run
