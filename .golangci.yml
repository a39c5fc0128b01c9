version: "2"
run:
  build-tags: [browser, manual, overload, peers, released, slow]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, forbidigo, intrange, misspell, nilerr, nolintlint, revive, unconvert, usestdlibvars, wastedassign]
  settings:
    # The imports that each package may have, from the bottom up. Tests may import anything.
    # A path allows all that starts with it, unless it ends in $.
    depguard:
      rules:
        # These import nothing of ours.
        leaves:
          list-mode: lax
          files:
            - "${base-path}/{protocol,client,dupdetect}/**"
            - "${base-path}/internal/{address,clock,display,journal,plaintext,wildcard}/**"
            - "${base-path}/internal/amqp/wire/**"
            - "!$test"
          deny: &ours
            - pkg: github.com/stompd/stompd
              desc: imports run one way, as .golangci.yml lists them
        # Headers, selectors, dialects, key files and the low-level connection know no broker.
        small-parts:
          list-mode: lax
          files:
            - "${base-path}/internal/{credentials,dialect,headers,message,selector,stompconn}/**"
            - "!$test"
          deny: *ours
          allow:
            - github.com/stompd/stompd/internal/address
            - github.com/stompd/stompd/internal/headers
            - github.com/stompd/stompd/internal/message
            - github.com/stompd/stompd/internal/plaintext
            - github.com/stompd/stompd/protocol
        amqp-connection:
          list-mode: lax
          files:
            - "${base-path}/internal/amqpconn/**"
            - "!$test"
          deny: *ours
          allow:
            - github.com/stompd/stompd/internal/amqp/wire
        # The mapping between protocols is pure: it knows no engine, socket or clock.
        mapping:
          list-mode: lax
          files:
            - "${base-path}/internal/amqp/mapping/**"
            - "!$test"
          deny: *ours
          allow:
            - github.com/stompd/stompd/internal/amqp/wire
            - github.com/stompd/stompd/internal/message
            - github.com/stompd/stompd/protocol
        # No part of the engine reaches back into package queue.
        engine-parts:
          list-mode: lax
          files:
            - "${base-path}/queue/internal/**"
            - "!$test"
          deny: *ours
          allow:
            - github.com/stompd/stompd/dupdetect
            - github.com/stompd/stompd/internal/journal
            - github.com/stompd/stompd/internal/message
            - github.com/stompd/stompd/queue/internal/
        # The engine sees no socket, frame or user.
        engine:
          list-mode: lax
          files:
            - "${base-path}/queue/*.go"
            - "!$test"
          deny: *ours
          allow:
            - github.com/stompd/stompd/dupdetect
            - github.com/stompd/stompd/internal/address
            - github.com/stompd/stompd/internal/clock
            - github.com/stompd/stompd/internal/headers
            - github.com/stompd/stompd/internal/journal
            - github.com/stompd/stompd/internal/message
            - github.com/stompd/stompd/internal/selector
            - github.com/stompd/stompd/internal/wildcard
            - github.com/stompd/stompd/queue/internal/
        # Replication sees entries as bytes.
        replication:
          list-mode: lax
          files:
            - "${base-path}/ha/**"
            - "!$test"
          deny: *ours
          allow:
            - github.com/stompd/stompd/ha/internal/
            - github.com/stompd/stompd/internal/dialect
            - github.com/stompd/stompd/internal/journal
        # What protocols share knows none of them.
        frontend:
          list-mode: lax
          files:
            - "${base-path}/internal/{auth,frontend}/**"
            - "!$test"
          deny: *ours
          allow:
            - github.com/stompd/stompd/internal/address
            - github.com/stompd/stompd/internal/auth
            - github.com/stompd/stompd/internal/clock
            - github.com/stompd/stompd/internal/dialect
            - github.com/stompd/stompd/internal/message
            - github.com/stompd/stompd/internal/wildcard
            - github.com/stompd/stompd/queue$
        # A protocol stands on the frontend and the engine, and knows no other protocol.
        protocols:
          list-mode: lax
          files:
            - "${base-path}/session/**"
            - "${base-path}/internal/amqp/*.go"
            - "!$test"
          deny: *ours
          allow:
            - github.com/stompd/stompd/internal/address
            - github.com/stompd/stompd/internal/amqp/mapping
            - github.com/stompd/stompd/internal/amqp/wire
            - github.com/stompd/stompd/internal/auth
            - github.com/stompd/stompd/internal/clock
            - github.com/stompd/stompd/internal/dialect
            - github.com/stompd/stompd/internal/frontend
            - github.com/stompd/stompd/internal/message
            - github.com/stompd/stompd/internal/wildcard
            - github.com/stompd/stompd/protocol
            - github.com/stompd/stompd/queue$
        # Settings fill the parts' own configurations.
        settings:
          list-mode: lax
          files:
            - "${base-path}/internal/config/**"
            - "!$test"
          deny: *ours
          allow:
            - github.com/stompd/stompd/internal/address
            - github.com/stompd/stompd/internal/auth
            - github.com/stompd/stompd/internal/dialect
            - github.com/stompd/stompd/internal/frontend
            - github.com/stompd/stompd/internal/plaintext
            - github.com/stompd/stompd/internal/selector
            - github.com/stompd/stompd/internal/wildcard
            - github.com/stompd/stompd/queue$
            - github.com/stompd/stompd/session
        # The public entrances are thin.
        embedding:
          list-mode: lax
          files:
            - "${base-path}/*.go"
            - "${base-path}/stompdtest/**"
            - "!$test"
          deny: *ours
          allow:
            - github.com/stompd/stompd$
            - github.com/stompd/stompd/internal/config
            - github.com/stompd/stompd/internal/server
        # The API and the wiring may use any part of the broker, and nothing above it.
        broker:
          list-mode: lax
          files:
            - "${base-path}/internal/{admin,server}/**"
            - "!$test"
          deny:
            - pkg: github.com/stompd/stompd/internal/cli
              desc: the broker does not depend on its commands
        product:
          list-mode: lax
          files:
            - "$all"
            - "!$test"
            - "!${base-path}/{bench,internal/testing}/**"
          deny:
            - pkg: github.com/stompd/stompd/internal/testing
              desc: test rigs stay out of the product
            - pkg: github.com/stompd/stompd/stompdtest
              desc: it is for tests
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(os\.(Exit|Getenv|LookupEnv|Environ|Setenv|Stdin|Stdout|Stderr)|signal\..*|debug\.(Set.*|FreeOSMemory)|log\.Fatal.*)$
          msg: the broker is a library, and what belongs to a process lives in cmd/stompd
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # Programs, tests, and what only commands call.
      - linters: [forbidigo]
        path: ^(cmd|bench|examples|internal/(cli|testing|credentials|admin/api))/|_(test|torture)\.go$
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
