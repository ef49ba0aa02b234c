version: "2"
run:
  timeout: 20m
  build-tags: [compat, autoscaler]
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
    - depguard
    - errorlint
    - funlen
    - gochecknoglobals
    - gochecknoinits
    - gocritic
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    funlen: {lines: 60, statements: 45}
    gocritic:
      disabled-checks: [appendAssign]
    nolintlint: {require-explanation: true, require-specific: true}
    errcheck:
      exclude-functions: [fmt.Fprintf, fmt.Fprintln, (io.Closer).Close, (net.Conn).Close, (*os.File).Close, (*text/tabwriter.Writer).Flush]
    depguard:
      rules:
        # The imports that docs/architecture.md allows.
        leaves:
          files: ["**/policy/v1alpha1/*.go", "**/policy/platform/*.go", "!$test"]
          deny: [{pkg: github.com/winfit/winfit, desc: these packages import nothing of ours}]
        pure:
          files:
            - "**/policy/*.go"
            - "**/runtimeclasses/*.go"
            - "**/internal/classstate/*.go"
            - "**/internal/message/*.go"
            - "**/internal/podspec/*.go"
            - "**/internal/reason/*.go"
            - "**/internal/text/*.go"
            - "**/internal/verdict/*.go"
            - "**/internal/workload/*.go"
            - "!$test"
          list-mode: lax
          allow:
            - github.com/winfit/winfit/internal/classstate
            - github.com/winfit/winfit/internal/message
            - github.com/winfit/winfit/internal/podspec
            - github.com/winfit/winfit/internal/reason
            - github.com/winfit/winfit/internal/text
            - github.com/winfit/winfit/internal/workload
          deny:
            - {pkg: github.com/winfit/winfit/internal, desc: pure packages import only each other}
            - {pkg: k8s.io/client-go, desc: pure packages do no I/O}
            - {pkg: sigs.k8s.io/controller-runtime, desc: pure packages do no I/O}
            - {pkg: net, desc: pure packages do no I/O}
            - {pkg: os, desc: pure packages do no I/O}
            - {pkg: time, desc: pure packages read no clock}
        simulation:
          files: ["**/internal/testsupport/simnode/*.go"]
          list-mode: lax
          allow: [github.com/winfit/winfit/internal/testsupport/process]
          deny:
            - {pkg: github.com/winfit/winfit/policy, desc: the simulated kubelet must be free to disagree with winfit}
            - {pkg: github.com/winfit/winfit/internal, desc: the simulated kubelet must be free to disagree with winfit}
  exclusions:
    rules:
      # Tables of cases are long, and Gomega is made to be imported with a dot.
      - {path: _test\.go, linters: [funlen]}
      - {path: _test\.go, text: dot-imports}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/winfit/winfit]
