version: "2"
run:
  build-tags: [overload, peers, released]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, intrange, misspell, nilerr, nolintlint, revive, unconvert, usestdlibvars, wastedassign]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
