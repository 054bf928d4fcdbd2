#!/usr/bin/env bash
# Starts Kafka and a broker on loopback, runs the Spark job, checks its results, and stops it all.
# Needs Go, Python 3.11 or later, Java 17 and Maven.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/scratch-broker.sh

export SIFTBUS_KAFKA_DIR=$scratch/kafka SIFTBUS_KAFKA_PORT=${SIFTBUS_KAFKA_PORT:-19392}
trap 'stop_broker; scripts/kafka.sh stop; rm -rf "$scratch"' EXIT

use_python spark-python examples/spark/requirements.txt
kafka=$(scripts/kafka.sh start 1)
start_broker --kafka "$kafka" --durable readings,incidents,averages,exposures
SPARK_LOCAL_IP=127.0.0.1 python examples/spark/check.py "$kafka" "$scratch/checkpoints"
