# GoMLX needs Go 1.27, which any recent go command fetches by itself, and is ten times slower without SIMD.
export GOTOOLCHAIN := go1.27.5
export GOEXPERIMENT := simd
export CGO_ENABLED ?= 0
export AWS_EC2_METADATA_DISABLED := true

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.DEFAULT_GOAL := help

# Tools that the tasks install for themselves.
CACHE ?= $(CURDIR)/.cache
export PATH := $(CACHE)/bin:$(PATH)
VENV := $(CACHE)/venv

include $(sort $(wildcard hack/make/*.mk))

.PHONY: help build

help: ## List the tasks
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | sort | awk -F ':.*## ' '{printf "%-16s %s\n", $$1, $$2}'

build: ## Build bin/quantmark and bin/quantmark-operator
	go build -o bin/ ./cmd/...
