# README.md gives the method. Each round is a new process that measures every contender once.

RESULTS ?= results.txt
PAGE    ?= ../docs/performance.md
BENCH   ?= Throughput/zipf
ROUNDS  ?= 3

SHELL       := bash
.SHELLFLAGS := -eu -o pipefail -c

# $(call rounds,COUNT,PATTERN,FLAGS)
rounds = for ((round = 0; round < $(1); round++)); do \
	./benchmarks.test -test.run '^$$' -test.benchtime 1x -test.bench '$(2)' -round $$round $(3) | tee -a $(RESULTS); done
report = go run ./cmd/report $(RESULTS)

MAIN    := Throughput/(zipf|uniform|bounded)
SCALING := $(MAIN)/^(ttlstore|otter|theine|ristretto|go-cache)$$
COSTS   := AtRest|Small|Expiry|Scan|SnapshotWrites|Save/numbers|HitRatio
OTHERS  := Throughput/(long|sliding|ints)|Twitter|Harness|Save/structs
LARGE   := Growth|Save/tenfold

.PHONY: bench bench-short some page test start

bench: start
	$(call rounds,5,$(MAIN))
	$(call rounds,2,$(SCALING),-test.cpu 1)
	$(call rounds,2,$(SCALING),-test.cpu 8)
	$(call rounds,3,$(COSTS)|$(OTHERS))
	$(call rounds,1,$(LARGE))
	$(report)

bench-short: start
	$(call rounds,3,$(MAIN))
	$(call rounds,1,$(COSTS))
	$(report)

# The benchmarks that match BENCH, ROUNDS times, with any further FLAGS.
some: start
	$(call rounds,$(ROUNDS),$(BENCH),$(FLAGS))
	$(report)

page:
	go run ./cmd/report -page $(PAGE) $(RESULTS)

test:
	go test ./...

start:
	go test -c -o benchmarks.test .
	rm -f $(RESULTS)
