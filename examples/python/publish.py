"""Publishes each line of standard input as an event.

usage: publish.py TOPIC
"""

import os
import sys

import grpc
from siftbus.v1.broker_pb2_grpc import BrokerServiceStub
from siftbus.v1.event_pb2 import Event
from siftbus.v1.publish_pb2 import PublishRequest


def main(topic: str) -> int:
    # A request may hold thousands of events, which is much faster. Each gets one answer, in order.
    requests = (PublishRequest(events=[Event(topic=topic, json=line.strip())]) for line in sys.stdin if line.strip())
    failed = False
    with grpc.insecure_channel(os.environ.get("SIFTBUS_SERVER", "127.0.0.1:7400")) as channel:
        for answer in BrokerServiceStub(channel).Publish(requests):
            for refusal in answer.refused:
                print("refused:", refusal.error.message, file=sys.stderr)
                failed = True
            if answer.skipped:
                print("could not reach:", *answer.skipped, file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
