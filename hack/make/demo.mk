.PHONY: demo

demo: ## Mark SmolLM2-135M on this machine, and show one prompt answered four ways
	go build -o bin/ ./cmd/quantmark
	bin/quantmark run -f hack/demo.yaml
