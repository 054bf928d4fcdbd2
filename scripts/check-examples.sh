#!/usr/bin/env bash
# Lints and type-checks the Python and the console's JavaScript, and runs the Go, Python and grpcurl
# examples against a broker. Its tools go in your cache folder. Needs Go, Python 3.11 and Node.js 20.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/scratch-broker.sh

subscriber=
trap 'if [[ -n $subscriber ]]; then kill "$subscriber"; fi; stop_broker; rm -rf "$scratch"' EXIT
export PYTHONDONTWRITEBYTECODE=1

echo "JavaScript: eslint and tsc"
web=$cache/web-tools
if ! cmp -s tools/web/package-lock.json "$web/installed.json"; then
  mkdir -p "$web"
  cp tools/web/package*.json "$web"
  (cd "$web" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error && cp package-lock.json installed.json)
fi
cp -R tools/web "$scratch/web"
cp -R broker/web/console "$scratch/web"
ln -s "$web/node_modules" "$scratch/web/node_modules"
(cd "$scratch/web" && node_modules/.bin/eslint console && node_modules/.bin/tsc --checkJs --noEmit)

echo "Python: ruff and mypy"
use_python python examples/python/requirements.txt tools/python/requirements.txt
mkdir "$scratch/generated"
python -m grpc_tools.protoc -I proto --{python,pyi,grpc_python}_out="$scratch/generated" proto/siftbus/v1/*.proto
export PYTHONPATH=$scratch/generated
ruff check --no-cache examples
ruff format --no-cache --diff examples
# protoc's service stubs have no types, and PySpark is too large to install for its own.
(cd examples && MYPYPATH=$PYTHONPATH mypy --cache-dir "$cache/mypy" python/*.py spark/*.py)

# shellcheck disable=SC2119 # it needs no flags
start_broker
match='{"city":"Oslo","pm25":41}'
same() { diff <(echo "$1") <(echo "$2"); }

echo "The Go example"
same "$match" "$(go run ./examples/go)"

echo "The Python example"
python examples/python/subscribe.py air 'city == "Oslo" && pm25 > 35' >"$scratch/events" 2>"$scratch/notices" &
subscriber=$!
await SUBSCRIBED "$scratch/notices"
printf '%s\n' '{"city":"Oslo","pm25":12}' "$match" | python examples/python/publish.py air
await 41 "$scratch/events"
same "$match" "$(cat "$scratch/events")"
kill "$subscriber"
subscriber=
if echo '{oops' | python examples/python/publish.py air 2>"$scratch/refusal"; then exit 1; fi
grep -q refused: "$scratch/refusal"

echo "The grpcurl commands of docs/languages.md"
PATH=$(dirname "$(go -C tools/grpcurl tool -n grpcurl)"):$PATH
documented() { grep -E "^grpcurl .* $1\$" docs/languages.md | sed "s/127.0.0.1:7400/$SIFTBUS_SERVER/"; }
eval "$(documented list)" >"$scratch/list"
grep -q siftbus.v1.BrokerService "$scratch/list"
eval "$(documented '\S+/Status')" >"$scratch/status"
grep -q '"reachable": true' "$scratch/status"
eval "exec $(documented '\S+/Subscribe')" >"$scratch/stream" &
subscriber=$!
await SUBSCRIBED "$scratch/stream"
eval "$(documented '\S+/Publish')" >"$scratch/answer"
grep -q '"accepted": 2' "$scratch/answer"
await '"json"' "$scratch/stream"
same '"json": "{\"pm25\": 41}",' "$(grep -o '"json".*' "$scratch/stream")"
echo "All examples work."
