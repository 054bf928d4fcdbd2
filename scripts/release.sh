#!/usr/bin/env bash
# Builds archives for Linux, macOS and Windows into dist/, with their checksums.
# usage: scripts/release.sh [VERSION [OS/ARCH...]]
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:-$(git describe --tags --always --dirty)}
targets=("${@:2}")
if [[ ${#targets[@]} -eq 0 ]]; then
  targets=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64)
fi
if [[ ! $version =~ ^[A-Za-z0-9][A-Za-z0-9._+-]*$ ]]; then
  echo "usage: scripts/release.sh [VERSION [OS/ARCH...]]" >&2
  exit 2
fi

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p dist
dist=$PWD/dist

for target in "${targets[@]}"; do
  name=siftbus-$version-${target/\//-}
  mkdir "$stage/$name"
  CGO_ENABLED=0 GOOS=${target%/*} GOARCH=${target#*/} \
    go build -trimpath -ldflags "-s -w -X main.release=$version" -o "$stage/$name/" ./cmd/siftbus
  git archive HEAD README.md CHANGELOG.md docs configs 'proto/siftbus/v1/*.proto' | tar -x -C "$stage/$name"
  if [[ $target == windows/* ]]; then
    archive=$name.zip
    rm -f "$dist/$archive"
    (cd "$stage" && zip -qr "$dist/$archive" "$name")
  else
    archive=$name.tar.gz
    tar -czf "$dist/$archive" -C "$stage" "$name"
  fi
  echo "dist/$archive"
done
(cd dist && shasum -a 256 "siftbus-$version"-*.* >"siftbus-$version.sha256")
