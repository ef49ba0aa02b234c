name: CI
on:
  push:
    branches: [main]
  pull_request:
  schedule:
    # Vulnerabilities are published whether or not anyone pushes.
    - cron: "17 5 * * 1"
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        # make test-compat builds the earlier releases from their commits.
        with: {fetch-depth: 0}
      - uses: actions/setup-go@v5
        with: {go-version: "1.26", check-latest: true}
      - uses: actions/cache@v4
        with:
          path: ~/.cache/winfit
          key: tools-${{ hashFiles('test/tools/*/go.mod', 'test/tools/*/*.go', 'test/tools/install.sh') }}
      - run: .ci/run
  # Its control plane is built from source, which would take too long for .ci/run.
  newest-kubernetes:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0}
      - uses: actions/setup-go@v5
        with: {go-version: "1.26", check-latest: true}
      - uses: actions/cache@v4
        with:
          path: ~/.cache/winfit
          key: tools-1.37-${{ hashFiles('test/tools/*/go.mod', 'test/tools/install.sh') }}
      - run: make test-compat KUBERNETES=1.37
      - run: KUBEBUILDER_ASSETS=$(test/tools/install.sh controlplane 1.37) go test -count=1 -parallel=3 -timeout=60m ./test/e2e
  govulncheck:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version: "1.26", check-latest: true}
      - run: go run golang.org/x/vuln/cmd/govulncheck@v1.8.0 ./cmd/...
      - run: go run golang.org/x/vuln/cmd/govulncheck@v1.8.0 -C cmd/winfit-cloud-login .
