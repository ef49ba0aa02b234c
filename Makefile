# Needs Go, make and git. Other tools are installed once, by test/tools/install.sh.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

CHART := deploy/helm/winfit
# A module of its own, which keeps the clouds' SDKs out of the main one.
LOGIN := cmd/winfit-cloud-login
CRD := winfit.io_runtimeclasspolicies.yaml
GENERATED := policy/v1alpha1/zz_generated.deepcopy.go cmd/kubectl-winfit/internal/crd/$(CRD) $(CHART)/files/$(CRD) deploy/install.yaml docs/policy.md

# In a checkout with no tag this is the chart's version, with the commit after a +. Tags of images leave that out.
VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || \
	echo "$$(sed -n 's/^appVersion: //p' $(CHART)/Chart.yaml)+g$$(git describe --always --dirty 2>/dev/null || echo unknown)")
# The oldest version that the README claims.
KUBERNETES ?= 1.30
RACE := $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)" >/dev/null && echo -race)
# The race detector is for the manager. These are pure, or are not part of it, and it would slow their property tests tenfold.
UNRACED := /(policy|verdict|crd|kubectl-winfit|docs|hack|bench|demo|layout)(/|$$)
tool = "$$(test/tools/install.sh $(1))"

.PHONY: help build demo playground test test-quick test-compat test-autoscaler test-cluster bench lint generate dist image

help: ## Show this list
	@grep -E '^[a-z-]+:.*## ' Makefile | sed -E 's/:.*## /\t/' | expand -t 18

build: ## Build winfit, kubectl-winfit and winfit-cloud-login into bin/
	go build -ldflags '-X github.com/winfit/winfit/internal/version.stamped=$(VERSION)' -o bin/ ./cmd/...
	go build -C $(LOGIN) -o "$(CURDIR)/bin/" .

demo: ## Show winfit on a real control plane with simulated nodes
	@go build -o bin/demo ./test/demo && exec bin/demo

playground: ## Leave the demo's cluster up, until Ctrl-C
	@go build -o bin/demo ./test/demo && exec bin/demo -playground

# The end-to-end tests build the programs themselves, which Go's test cache cannot see.
test: ## Run the tests, on a real control plane
	@for tool in controlplane helm promtool flux; do test/tools/install.sh $$tool >/dev/null; done
	CGO_ENABLED=0 go test -C $(LOGIN) -trimpath ./...
	CGO_ENABLED=0 go test -count=1 $$(go list ./... | grep -E '$(UNRACED)')
	go test $(RACE) -count=1 -parallel=3 -timeout=60m $$(go list ./... | grep -vE '$(UNRACED)')

test-quick: ## Run the tests that need no control plane
	go test $$(go list ./... | grep -v /test/) ./test/layout
	go test -C $(LOGIN) ./...

test-compat: ## Install on the oldest Kubernetes, and hold the promises to earlier releases
	@for tool in controlplane 'controlplane $(KUBERNETES)' helm; do test/tools/install.sh $$tool >/dev/null; done
	go test -tags=compat -run='^TestCompat' -count=1 -timeout=30m ./test/e2e -kubernetes=$(KUBERNETES)

test-autoscaler: ## Run the real Karpenter beside winfit
	@for tool in controlplane karpenter; do test/tools/install.sh $$tool >/dev/null; done
	go test -tags=autoscaler -run='^TestKarpenter' -count=1 -timeout=30m ./test/e2e

# It is run directly, so that Ctrl-C waits for its clean-up.
test-cluster: ## Test a real cluster, given by KUBECONFIG, with images pushed to REGISTRY=host/path
	@go test -c -tags=cluster -o bin/cluster.test ./test/cluster && exec bin/cluster.test -test.v

bench: ## Measure winfit against its baselines
	@go build -o bin/bench ./test/bench && exec bin/bench $(BENCHFLAGS)

lint: ## Run golangci-lint, and check that generated files are current
	$(call tool,lint)/golangci-lint run ./...
	lint=$(call tool,lint); for module in $(LOGIN) test/tools/karpenter test/tools/flux; do (cd $$module && "$$lint"/golangci-lint run --config "$(CURDIR)/.golangci.yaml"); done
	go mod tidy -diff
	go -C $(LOGIN) mod tidy -diff
	@before=$$(cksum $(GENERATED)); $(MAKE) --no-print-directory --silent generate; \
	diff <(echo "$$before") <(cksum $(GENERATED)) || { echo "These files were not current. Commit what make generate wrote."; exit 1; }

generate: ## Write the CRD, install.yaml and the policy reference
	$(call tool,generate)/controller-gen object crd paths=./policy/v1alpha1 output:crd:dir=cmd/kubectl-winfit/internal/crd
	cp cmd/kubectl-winfit/internal/crd/$(CRD) $(CHART)/files/
	rendered=$$(deploy/render.sh $(call tool,helm)/helm); echo "$$rendered" > deploy/install.yaml
	go run ./hack/policydoc cmd/kubectl-winfit/internal/crd/$(CRD) docs/policy.md

dist: ## Write the plugins, the chart, install.yaml and the image archives to dist/
	rm -rf dist
	go run ./hack/release -version $(VERSION) -helm $(call tool,helm)/helm -out dist $(DISTFLAGS)

image: ## Push the image to IMAGE=registry/name[:tag], with no Docker engine
	go run ./hack/release -version $(VERSION) -push '$(or $(IMAGE),$(error give IMAGE=registry/name[:tag]))' $(DISTFLAGS)
