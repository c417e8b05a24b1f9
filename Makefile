.PHONY: build demo test race browser office lint bench timing soak weekend feasibility fuzz dist pi service clean

# Every target compiles as a release does, so that SQLite, which takes minutes,
# is compiled once. The tags leave out what a static C library cannot do.
TAGS := netgo,osusergo,sqlite_omit_load_extension
export GOFLAGS := $(shell go env GOFLAGS) -trimpath -tags=$(TAGS)
export CGO_CFLAGS ?= -O2

VERSION ?= $(shell packaging/version)
ARCHES ?= amd64 arm64 armv7
FUZZTIME ?= 20s

build:
	go build -ldflags '-X labagent/internal/cli.version=$(VERSION)' -o labagent ./cmd/labagent

demo: build
	./labagent demo

# Needs only Go and a C compiler.
test:
	go test ./...

# The packages that run things side by side. The race detector needs its own
# SQLite, which compiles in seconds if it is not optimised.
race:
	CGO_CFLAGS=-O0 go test -race -short ./internal/agent ./internal/alert ./internal/testing/soak ./hal ./journal

# Needs Chromium and Firefox.
browser:
	go test -tags $(TAGS),browser ./internal/web

# Needs LibreOffice, and Python with XlsxWriter and openpyxl.
office:
	go test -tags $(TAGS),office ./internal/table

# The first release's scripts are not linted.
PYTHON_FILES = $(filter-out examples/python/optimizer.py internal/testing/bench/peers.py,$(shell git ls-files '*.py'))

# Needs golangci-lint, ruff, mypy, and `npm install` in .ci/eslint.
lint:
	go vet -tags $(TAGS),browser,office ./...
	golangci-lint run --build-tags $(TAGS),browser,office ./...
	.ci/eslint/node_modules/.bin/eslint --config .ci/eslint/config.js --no-warn-ignored $(shell git ls-files '*.js')
	ruff check --no-cache $(PYTHON_FILES)
	mypy --strict --ignore-missing-imports --cache-dir /dev/null $(PYTHON_FILES)

# BENCH holds flags: make bench BENCH=-h
bench:
	go run ./cmd/bench -peers docs/peer-curves.json $(BENCH)

# Needs Linux, and an idle machine.
timing:
	go test ./internal/testing/soak -run '^$$' -bench Timing -benchtime 1x -timeout 0
	go test ./internal/testing/soak -run '^$$' -bench ByHand -benchtime 100x
	TMPDIR=/dev/shm go test ./internal/testing/rehearsal -run '^$$' -bench Turns -benchtime 1x

soak:
	GOGC=400 go test ./internal/testing/soak -run 'Soak|Card' -v -timeout 0 -crashes 10000

weekend:
	go test ./internal/testing/rehearsal -run GoodOptimum -timeout 0 -weekend

feasibility:
	go test ./optimizer/optimizertest -run EverySuggestion -timeout 0 -suggestions 100000

# Go fuzzes one target at a time.
fuzz:
	grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9_]*' . | while IFS=': ' read -r file _ target; do \
		go test "$${file%/*}" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) || exit; \
	done

# Needs Debian's cross compilers: see docs/install.md.
dist:
	packaging/dist $(VERSION) $(ARCHES)

# Needs qemu-system-arm, cpio and device-tree-compiler too.
pi: dist
	.ci/pi/run dist/labagent-linux-arm64

# Needs root, qemu-system-x86 and mmdebstrap too.
service: dist
	.ci/service/run dist/labagent_$(VERSION)_amd64.deb

clean:
	rm -rf labagent dist
