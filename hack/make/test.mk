# Property tests draw the same cases on every run.
export RAPID_SEED ?= 1

.PHONY: test lint cross-build

test: test-servers test-browser ## Run the tests, on a real API server and S3 server that they start
	go test ./...
	$(if $(filter x86_64,$(shell uname -m)),GOAMD64=v3 go test ./quant) # as on arm64, multiply-adds get fused

lint: $(CACHE)/bin/golangci-lint lint-python ## Run go vet, golangci-lint, ruff and mypy
	go vet -tags e2e ./...
	golangci-lint run
	go mod tidy -diff

cross-build: ## Check that the CLI builds for macOS and for Linux on arm64
	GOOS=darwin GOARCH=arm64 go build -o bin/darwin-arm64/ ./cmd/quantmark
	GOOS=linux GOARCH=arm64 go build -o bin/linux-arm64/ ./cmd/quantmark
