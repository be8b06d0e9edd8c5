.PHONY: bench-operator

# Memory is measured up to this many jobs. 0 stops at 1,000, and saves some minutes.
OPERATOR_BENCH_JOBS ?= 10000

bench-operator: test-servers ## Measure the operator's speed, memory and API writes on a real API server
	go build -o bin/ ./cmd/quantmark-operator
	go run ./hack/bench/operator -operator bin/quantmark-operator -up-to $(OPERATOR_BENCH_JOBS)
