version: "2"
run:
  timeout: 20m
  build-tags: [compat, autoscaler, cluster]
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - copyloopvar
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
