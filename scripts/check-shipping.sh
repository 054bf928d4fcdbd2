#!/usr/bin/env bash
# Checks what is committed as a new user would get it: from an archive, from `go install` of a git
# URL, and as libraries in a module of their own.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
module=github.com/siftbus/siftbus
source scripts/scratch-broker.sh

# Runs the demo and a real publish with one binary, outside the checkout.
try() {
  cd "$scratch"
  "$1" version
  "$1" demo --duration 2s >demo.log
  : >serve.log
  : >sub.log
  "$1" serve --listen 127.0.0.1:0 --gossip 127.0.0.1:0 --http '' 2>serve.log &
  broker=$!
  await '\bready\b' serve.log
  local server
  server=$(sed -n 's/.*listen=\([^ ]*\).*/\1/p' serve.log)
  "$1" sub air 'pm25 > 150' --count 1 --idle 30s -s "$server" >got 2>sub.log &
  await '\bsubscribed\b' sub.log
  printf '{"pm25":1}\n{"pm25":180}\n' | "$1" pub air -s "$server"
  wait $!
  [[ $(cat got) == '{"pm25":180}' ]]
  kill "$broker"
  wait "$broker"
  broker=
}

echo "From an archive:"
archive=$(scripts/release.sh check "$(go env GOOS)/$(go env GOARCH)")
tar -xzf "$archive" -C "$scratch"
rm "$archive" dist/siftbus-check.sha256
try "$scratch"/siftbus-check-*/siftbus

echo "From a git URL:"
# The module's path is fetched from this repository, and nothing else changes.
export GOPRIVATE=$module GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$root.insteadOf" GIT_CONFIG_VALUE_0="https://$module"
commit=$(git -C "$root" rev-parse HEAD)
GOBIN=$scratch/bin go install "$module/cmd/siftbus@$commit"
try "$scratch/bin/siftbus"

echo "As libraries:"
mkdir "$scratch/user"
cd "$scratch/user"
cat >main.go <<GO
package main

import (
	"context"
	"fmt"

	"$module/client"
	"$module/filter"
)

func main() {
	fmt.Println(filter.MustCompile("pm25 > 35").Match([]byte(\`{"pm25": 40}\`)))
	if _, err := client.Dial(context.Background(), ""); err == nil {
		panic("dialled no address")
	}
}
GO
go mod init user 2>/dev/null
go get "$module/client@$commit" "$module/filter@$commit" 2>/dev/null
go build -o user .
[[ $(./user) == "true <nil>" ]]
if go version -m user | grep -E 'memberlist|franz-go|prometheus'; then
  echo "a client's binary holds the broker's dependencies" >&2
  exit 1
fi
echo "All three work."
