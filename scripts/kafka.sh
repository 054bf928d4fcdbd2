#!/usr/bin/env bash
# Runs a throwaway Apache Kafka cluster on loopback, for tests and benchmarks.
set -euo pipefail

usage() {
  cat >&2 <<'END'
usage: scripts/kafka.sh VERB

  start [1|3]     start an empty cluster, wait for it, and print its bootstrap addresses
  stop            stop every node; their logs stay until the next start
  kill NODE       kill -9 node 1, 2 or 3
  restart NODE    start a node again on its data, killing it first if it runs, and wait for it
  address [sasl]  print the plain (or the SASL_SSL) bootstrap addresses
  tool NAME ARGS  run one of Kafka's tools on the cluster: consumer-groups, topics, delete-records,
                  configs, get-offsets, leader-election, or the name of a Java class
  fetch           only download Kafka; the other verbs do so when they need it

Needs Java 17 or later and Maven. Settings, all optional:

  SIFTBUS_KAFKA_DIR       the cluster's state; NODE's log is node-NODE/log (in your cache folder)
  SIFTBUS_KAFKA_PORT      the first of nine ports: three plain, three SASL_SSL, three internal (19092)
  SIFTBUS_KAFKA_HEAP      each node's largest heap (512m)
  SIFTBUS_KAFKA_CERT      a PEM certificate chain and its key, which add a SASL_SSL listener
  SIFTBUS_KAFKA_KEY         for PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512 (needs openssl)
  SIFTBUS_KAFKA_USER      that listener's user (siftbus)
  SIFTBUS_KAFKA_PASSWORD  and password (siftbus-secret)

For two clusters at once, give each its own folder and first port.
END
  exit 2
}

version=4.4.0
cache=${XDG_CACHE_HOME:-$HOME/.cache}/siftbus
jars=$cache/kafka-$version
state=${SIFTBUS_KAFKA_DIR:-$cache/kafka-cluster}
first_port=${SIFTBUS_KAFKA_PORT:-19092}
cert=${SIFTBUS_KAFKA_CERT:-}
key=${SIFTBUS_KAFKA_KEY:-}
user=${SIFTBUS_KAFKA_USER:-siftbus}
password=${SIFTBUS_KAFKA_PASSWORD:-siftbus-secret}
start_seconds=180

fail() {
  echo "kafka.sh: $*" >&2
  exit 1
}

fetch() {
  [[ ! -d $jars ]] || return 0
  command -v mvn >/dev/null || fail "Maven (mvn) is needed to download Kafka"
  echo "downloading Kafka $version into $jars" >&2
  mkdir -p "$cache"
  local work
  work=$(mktemp -d "$cache/fetch.XXXXXX")
  if ! mvn --batch-mode --quiet --file "$(dirname "$0")/kafka.pom.xml" -Dkafka.version="$version" \
    dependency:copy-dependencies -DoutputDirectory="$work/kafka-$version" >&2; then
    rm -rf "$work"
    fail "could not download Kafka"
  fi
  # The folder appears whole or not at all. Another download may have got there first.
  mv "$work/kafka-$version" "$cache/" 2>/dev/null || [[ -d $jars ]]
  rm -rf "$work"
}

# run_class runs a short-lived Java program, tuned to start quickly.
run_class() {
  java -Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 \
    -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -cp "$jars/*" "$@"
}

plain_address() { echo "127.0.0.1:$((first_port + $1 - 1))"; }
sasl_address() { echo "127.0.0.1:$((first_port + $1 + 2))"; }
controller_address() { echo "127.0.0.1:$((first_port + $1 + 5))"; }
voter() { echo "$1@$(controller_address "$1")"; }

# list COMMAND joins with commas what COMMAND prints for each node.
list() {
  local node
  for node in $(seq "$size"); do "$1" "$node"; done | paste -sd, -
}

configure() {
  local node=$1 listeners
  listeners=PLAINTEXT://$(plain_address "$node")${cert:+,SASL_SSL://$(sasl_address "$node")}
  cat <<END
process.roles=broker,controller
node.id=$node
log.dirs=$state/node-$node/data
listeners=$listeners,CONTROLLER://$(controller_address "$node")
advertised.listeners=$listeners
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
controller.listener.names=CONTROLLER
controller.quorum.voters=$(list voter)
auto.create.topics.enable=false
default.replication.factor=$size
min.insync.replicas=$((size / 2 + 1))
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=3
offsets.topic.replication.factor=$size
transaction.state.log.num.partitions=3
transaction.state.log.replication.factor=$size
transaction.state.log.min.isr=$((size / 2 + 1))
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
log.cleaner.dedupe.buffer.size=4194304
END
  [[ -z $cert ]] || cat <<END
ssl.keystore.type=PEM
ssl.keystore.location=$state/keystore.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_$user="$password";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
END
}

format() {
  local folder=$state/node-$1 bits options=(--config "$state/node-$1/server.properties")
  for bits in ${cert:+256 512}; do
    options+=(--add-scram "SCRAM-SHA-$bits=[name=$user,password=$password]")
  done
  run_class kafka.tools.StorageTool format --cluster-id="$cluster_id" "${options[@]}" >"$folder/log" 2>&1 ||
    fail "could not format node $1: $(cat "$folder/log")"
}

launch() {
  local folder=$state/node-$1
  cat "$folder/log" >>"$folder/earlier.log"
  : >"$folder/log"
  nohup java -Xms64m -Xmx"${SIFTBUS_KAFKA_HEAP:-512m}" -XX:+UseG1GC -XX:MaxGCPauseMillis=20 \
    -Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS \
    -cp "$jars/*" kafka.Kafka "$folder/server.properties" </dev/null >>"$folder/log" 2>&1 &
  echo $! >"$folder/pid"
  disown
}

# running looks at the command line too, since a recorded pid may have passed to another process.
running() {
  local folder=$state/node-$1
  [[ -f $folder/pid && $(ps -ww -o args= -p "$(cat "$folder/pid")") == *"$folder/server.properties" ]]
}

await_ready() {
  local folder=$state/node-$1 deadline=$((SECONDS + start_seconds))
  until grep -q 'Kafka Server started' "$folder/log"; do
    sleep 0.2
    if ! running "$1" || ((SECONDS > deadline)); then
      grep -m5 -E 'ERROR|Exception|Error' "$folder/log" >&2 || true
      fail "node $1 did not start: see $folder/log"
    fi
  done
}

kill_node() {
  if running "$1"; then kill -9 "$(cat "$state/node-$1/pid")"; fi
  while running "$1"; do sleep 0.05; done
  rm -f "$state/node-$1/pid"
}

stop() {
  local node
  for node in 1 2 3; do kill_node "$node"; done
}

start() {
  local size=$1 node cluster_id
  [[ $size == [13] ]] || usage
  [[ $first_port =~ ^[1-9][0-9]*$ && $first_port -le 65527 ]] || fail "SIFTBUS_KAFKA_PORT must be from 1 to 65527"
  [[ $user:$password =~ ^[[:alnum:]_-]+:[[:alnum:]_.-]+$ ]] || fail "the user and password must be letters, digits, _ and -"
  [[ -z $cert$key || (-r $cert && -r $key) ]] || fail "SIFTBUS_KAFKA_CERT and SIFTBUS_KAFKA_KEY must both name readable files"
  for node in 1 2 3; do
    if running "$node"; then fail "a cluster is already running in $state: stop it first"; fi
  done
  fetch

  rm -rf "$state"/node-[123] "$state"/{plain,sasl}-addresses "$state/keystore.pem"
  list plain_address >"$state/plain-addresses"
  if [[ -n $cert ]]; then
    list sasl_address >"$state/sasl-addresses"
    # Kafka reads keys only in PKCS #8.
    (umask 077 && openssl pkcs8 -topk8 -nocrypt -in "$key" | cat - "$cert" >"$state/keystore.pem")
  fi
  cluster_id=$(head -c 16 /dev/urandom | base64 | tr '+/' 'AB' | tr -d =)
  trap stop EXIT
  for node in $(seq "$size"); do
    mkdir "$state/node-$node"
    configure "$node" >"$state/node-$node/server.properties"
    format "$node"
    launch "$node"
  done
  for node in $(seq "$size"); do await_ready "$node"; done
  trap - EXIT
  address plain
}

address() {
  [[ -f $state/$1-addresses ]] || fail "no cluster with $1 listeners was started in $state"
  cat "$state/$1-addresses"
}

tool() {
  local class servers
  case $1 in
    consumer-groups) class=org.apache.kafka.tools.consumer.group.ConsumerGroupCommand ;;
    topics) class=org.apache.kafka.tools.TopicCommand ;;
    delete-records) class=org.apache.kafka.tools.DeleteRecordsCommand ;;
    configs) class=org.apache.kafka.tools.ConfigCommand ;;
    get-offsets) class=org.apache.kafka.tools.GetOffsetShell ;;
    leader-election) class=org.apache.kafka.tools.LeaderElectionCommand ;;
    *.*) class=$1 ;;
    *) usage ;;
  esac
  # A class gets its arguments as given, since not all of them take a server.
  if [[ $class != "$1" && $* != *--bootstrap-* ]]; then
    servers=$(address plain)
    set -- "$@" --bootstrap-server "$servers"
  fi
  fetch
  run_class "$class" "${@:2}"
}

check_node() {
  [[ $1 == [123] && -d $state/node-$1 ]] || fail "the cluster in $state has no node $1"
}

mkdir -p "$state"
state=$(cd "$state" && pwd -P)
case ${1:-}:$# in
  start:[12]) start "${2:-1}" ;;
  stop:1) stop ;;
  kill:2) check_node "$2"; kill_node "$2" ;;
  restart:2) check_node "$2"; kill_node "$2"; launch "$2"; await_ready "$2" ;;
  address:[12]) address "${2:-plain}" ;;
  tool:1) usage ;;
  tool:*) tool "${@:2}" ;;
  fetch:1) fetch ;;
  *) usage ;;
esac
