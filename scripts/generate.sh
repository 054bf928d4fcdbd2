#!/usr/bin/env bash
# Lints the .proto files and regenerates the Go code beside them.
# With --check it changes nothing, and fails if that code is out of date.
set -euo pipefail
cd "$(dirname "$0")/.."

buf() { go tool -modfile=tools/buf/go.mod buf "$@"; }

if [[ $# -gt 1 || ${1:---check} != --check ]]; then
  echo "usage: scripts/generate.sh [--check]" >&2
  exit 2
fi

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
buf lint
buf generate --output "$fresh"

if [[ ${1:-} == --check ]]; then
  generated() { (cd "$1" && find proto -name '*.pb.go' -exec cksum {} + | sort -k3); }
  if ! diff <(generated .) <(generated "$fresh"); then
    echo "the generated code is out of date: run scripts/generate.sh" >&2
    exit 1
  fi
else
  find proto -name '*.pb.go' -delete
  cp -R "$fresh/proto" .
fi
