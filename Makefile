# .ci/run calls these targets. CONTRIBUTING.md says what each is for, and what it needs.

# The binary ships without cgo, so that is how it is checked. Only the race detector needs it.
export CGO_ENABLED := 0

tools := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/stompd-tools
golangci_version := v2.15.0
actionlint_version := v1.7.12
golangci := $(tools)/golangci-lint-$(golangci_version)/golangci-lint
actionlint := $(tools)/actionlint-$(actionlint_version)/actionlint
ruff_version := 0.17.5
mypy_version := 2.4.1
python_tools := $(tools)/ruff-$(ruff_version)-mypy-$(mypy_version)
# scripts/install-peers.sh fills these.
node_modules := $(dir $(tools))stompd-peers/node/node_modules
node_guide := $(dir $(tools))stompd-peers/node-guide
# A tool builds faster without debug information.
install := go install -gcflags=all=-dwarf=false -ldflags=-s

# The tags of the slow tests. The tag torture replaces code, so it is checked apart.
tags := browser,manual,overload,peers,released,slow
torture_packages := ./internal/clock ./ha/internal/link ./internal/testing/torture
# These import every public package, and their own tests need no Unix.
portable := ./cmd/stompd ./stompdtest
# What is compiled only to be checked compiles faster so.
unoptimised := -gcflags='all=-N -l -dwarf=false'
# These two are modules of their own.
api := internal/testing/compat/api
outside := internal/testing/compat/outside

.PHONY: build test verify tools format tidy lint vet workflows scripts java race browser compat overload slow peers manual torture compose
# Tests that measure or wait must not share the processors with another target.
.NOTPARALLEL:

build:
	go build ./cmd/stompd

test:
	go test ./...

verify: format tidy lint vet workflows

tools: $(golangci) $(actionlint)

$(golangci):
	GOBIN=$(@D) $(install) github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(golangci_version)

$(actionlint):
	GOBIN=$(@D) $(install) github.com/rhysd/actionlint/cmd/actionlint@$(actionlint_version)

$(python_tools)/bin/mypy:
	/usr/bin/python3 -m venv $(python_tools)
	$(python_tools)/bin/pip install --quiet --disable-pip-version-check ruff==$(ruff_version) mypy==$(mypy_version)

format:
	@files=$$(gofmt -l .) && test -z "$$files" || { printf 'run gofmt -w on:\n%s\n' "$$files"; exit 1; }

tidy:
	go mod tidy -diff
	go mod tidy -C $(api) -diff

lint: $(golangci)
	$(golangci) run ./...
	$(golangci) run --build-tags torture $(torture_packages)
	cd $(api) && $(golangci) run
	cd $(outside) && $(golangci) run

vet:
	go vet -tags $(tags) ./...
	go vet -tags torture $(torture_packages)
	GOOS=darwin go vet $(unoptimised) $(portable)
	GOOS=windows go vet $(unoptimised) $(portable)

workflows: $(actionlint)
	$(actionlint) .github/workflows/*.yml

python_files = $(shell git ls-files '*.py')
eslint := NODE_PATH=$(node_modules) $(node_modules)/.bin/eslint --max-warnings 0
tsc := $(node_modules)/.bin/tsc --allowJs --checkJs --strict --noEmit --skipLibCheck --module node16 --lib es2022 --types node

scripts: $(python_tools)/bin/mypy
	$(python_tools)/bin/ruff check --no-cache --config scripts/pyproject.toml $(python_files)
	$(python_tools)/bin/ruff format --no-cache --config scripts/pyproject.toml --diff $(python_files)
	$(python_tools)/bin/mypy --cache-dir $(python_tools)/cache --config-file scripts/pyproject.toml $(python_files)
	cd internal/testing/interop/testdata && $(eslint)
	$(eslint) --config scripts/eslint.config.js internal/admin/console/static examples/browser examples/javascript
	$(tsc) --typeRoots $(node_modules)/@types,$(node_modules) internal/testing/interop/testdata/amqp_rhea.js
	cp examples/javascript/orders.js $(node_guide) # beside the packages that it imports
	cd $(node_guide) && $(tsc) orders.js

# The compiler with every warning as an error, and Checkstyle.
java:
	mvn --batch-mode --quiet --file examples/jms --activate-profiles bench verify

# -short has fewer seeds, and no simulator or volume tests. The only C is a compressor that the store never calls.
race:
	CGO_ENABLED=1 CGO_CFLAGS=-O0 go test -race -short ./...

browser:
	go test -tags browser -parallel 4 ./internal/admin/console
	go test -tags browser -run Browser ./internal/testing/interop

# -count=1, since go test does not see a change in another module. -v shows the names that are new.
compat:
	go test -C $(api) -count=1 -v
	go test -C $(outside)
	go test -tags released -v ./internal/testing/compat

overload:
	go test -tags overload -timeout 20m ./internal/testing/overload

# These run only the tests in files with their tag, since the others of those packages belong to the target test.
tagged_files = $(shell grep -rlE --include='*_test.go' '^//go:build .*$(1)' .)
tagged_tests = $(shell sed -nE 's/^func (Test[A-Za-z0-9_]+).t .*/\1/p' $(call tagged_files,$(1)) | paste -sd '|' -)
tagged = -tags $(1) -run '^($(call tagged_tests,$(1)))$$' $(sort $(dir $(call tagged_files,$(1))))

slow:
	go test $(call tagged,slow)

peers:
	go test -p 1 $(call tagged,peers)

# Each case spends part of its time waiting for a takeover, so more run at once than there may be processors.
manual:
	go test -parallel 4 $(call tagged,manual)

torture:
	go test -tags torture ./internal/testing/torture
	go run ./internal/testing/torture -duration 40s

compose:
	bash .ci/compose
