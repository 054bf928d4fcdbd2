# shellcheck shell=bash
# For scripts that run things against a broker. Source it at the root of the checkout.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/siftbus
scratch=$(mktemp -d)
broker=
trap 'stop_broker; rm -rf "$scratch"' EXIT

# use_python NAME FILE... puts on the PATH a cached environment with these requirements.
use_python() {
  local environment=$cache/$1
  shift
  [[ -x $environment/bin/pip ]] || python3 -m venv "$environment"
  "$environment/bin/pip" install --quiet --disable-pip-version-check "${@/#/--requirement=}"
  PATH=$environment/bin:$PATH
}

# start_broker FLAG... puts siftbus on the PATH, serves on free ports, and sets SIFTBUS_SERVER.
start_broker() {
  go build -o "$scratch/bin/siftbus" ./cmd/siftbus
  PATH=$scratch/bin:$PATH
  SIFTBUS_SERVER=127.0.0.1:$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  export SIFTBUS_SERVER
  siftbus serve --listen "$SIFTBUS_SERVER" --gossip 127.0.0.1:0 --http 127.0.0.1:0 "$@" 2>"$scratch/broker.log" &
  broker=$!
  await '\bready\b' "$scratch/broker.log"
}

stop_broker() {
  if [[ -n $broker ]] && kill "$broker"; then wait "$broker" || true; fi
}

# await PATTERN FILE waits up to a minute for a line.
await() {
  local deadline=$((SECONDS + 60))
  until grep -qsE "$1" "$2"; do
    if ((SECONDS > deadline)); then
      echo "gave up waiting for $1 in:" >&2
      cat "$2" >&2
      return 1
    fi
    sleep 0.1
  done
}
