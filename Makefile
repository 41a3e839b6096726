MODULES  := . examples/labs benchmarks $(wildcard contrib/*)
RELEASED := . $(wildcard contrib/*)
SOAK     ?= 10m

# Each tool's folder is named for its version, so that a new pin installs it anew.
LINT_VERSION    := v2.15.0
APIDIFF_VERSION := v0.0.0-20261211212107-2c960c75c82f
LINT    := $(CURDIR)/.tools/$(LINT_VERSION)/golangci-lint
APIDIFF := $(CURDIR)/.tools/$(APIDIFF_VERSION)/apidiff

# each runs a command in each of the given modules, and stops at the first failure.
each = @set -e; for module in $(1); do (echo "== $$module"; cd $$module; $(2)); done

.PHONY: test race invariants lint portable examples soak bench bench-short api api-check

test:
	$(call each,$(MODULES),go test ./...)
	@command -v valkey-server >/dev/null || command -v redis-server >/dev/null || \
		echo "contrib/valkey skipped its server tests. To run them, install valkey-server or redis-server (Debian: apt-get install redis-server)."

race:
	$(call each,$(RELEASED),go test -race -short ./...)

invariants:
	go test -tags invariants -short .

lint: $(LINT)
	$(call each,$(MODULES),go mod tidy -diff; go vet ./...; $(LINT) run)

portable:
	GOARCH=386 go test -short ./...
	GOOS=windows go build ./...
	GOOS=darwin GOARCH=arm64 go build ./...

# The contrib examples are servers or need one, so their tests run them.
examples:
	go run ./examples/hello
	go run ./examples/sessions
	go run ./examples/replay -ttl 1m examples/replay/testdata/sample.csv
	cd examples/labs && go run ./jitter && go run ./reaper && go run ./stampede

soak:
	go test -run '^TestSoak$$' -v -timeout 0 . -soak $(SOAK)
	go test -run '^TestSoak$$' -v -timeout 0 -race . -soak $(SOAK)

bench bench-short:
	$(MAKE) -C benchmarks $@

# api records additions in the baselines. It refuses to record a break.
api: $(APIDIFF)
	$(call each,$(RELEASED),$(call no-api-change,-incompatible); GOFLAGS=-trimpath $(APIDIFF) -w testdata/api.baseline .)

api-check: $(APIDIFF)
	$(call each,$(RELEASED),$(call no-api-change,))

no-api-change = changes=$$($(APIDIFF) $(1) testdata/api.baseline .); \
	test -z "$$changes" || { echo "$$changes"; echo "Undo a break; record an addition with: make api"; exit 1; }

$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

$(APIDIFF):
	GOBIN=$(@D) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)
