"""Prints the events that match a filter, and the notices about them.

usage: subscribe.py TOPIC FILTER
"""

import os
import sys

import grpc
from siftbus.v1.broker_pb2_grpc import BrokerServiceStub
from siftbus.v1.subscribe_pb2 import NOTICE_KIND_REFUSED, NoticeKind, SubscribeRequest, Subscription


def main(topic: str, condition: str) -> int:
    request = SubscribeRequest(subscribe=[Subscription(topic=topic, filter=condition)])
    with grpc.insecure_channel(os.environ.get("SIFTBUS_SERVER", "127.0.0.1:7400")) as channel:
        for response in BrokerServiceStub(channel).Subscribe(iter([request])):
            for event in response.events:
                print(event.json or event.raw, flush=True)
            for notice in response.notices:
                print(NoticeKind.Name(notice.kind), notice.message, file=sys.stderr, flush=True)
                if notice.kind == NOTICE_KIND_REFUSED:
                    return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 3 else __doc__)
