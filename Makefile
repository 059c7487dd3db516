# `source .ci/env` puts the outside programs that .ci/install brings on PATH.
.PHONY: build test race lint generate bench dist lab

build:
	CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o bin/ ./cmd/...

test:
	go test ./...

# The detector needs cgo. The programs that tests build do not, and keep the flags of a release.
race:
	CGO_ENABLED=1 go test -race -timeout 30m -exec 'env CGO_ENABLED=0' ./...

lint:
	golangci-lint run
	ruff check .
	ruff format --check .
	mypy

# Rewrites the reference pages, the CRDs and the KubeVela definitions.
generate:
	go generate ./...

# One area at a time, so that each has the machine to itself. `make bench AREA=emr` runs one.
AREA = ...
bench:
	go test -p 1 -run NONE -bench . -benchtime 1x -timeout 0 -v ./bench/$(AREA)

dist:
	packaging/dist

lab:
	lab/run
