"""Feeds job.py through Siftbus, and compares what comes back with a direct computation.

usage: check.py KAFKA_ADDRESSES CHECKPOINT_FOLDER, with siftbus on the PATH
"""

import json
import random
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Event = dict[str, Any]
Row = tuple[object, ...]

USUAL_PM25 = {"Beijing": 160, "Chengdu": 145, "Shanghai": 60}


def at(minute: int) -> str:
    return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)).isoformat()


def reading(city: str, minute: int, pm25: int) -> Event:
    return {"id": f"{city}-{minute}", "city": city, "pm25": pm25, "time": at(minute)}


def publish(topic: str, events: Iterable[Event]) -> None:
    lines = "".join(json.dumps(event) + "\n" for event in events)
    subprocess.run(["siftbus", "pub", topic, "--key", "city"], input=lines, text=True, check=True)


def receive(topic: str, *arguments: str) -> list[Event]:
    command = ["siftbus", "sub", topic, *arguments, "--from", "earliest"]
    lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=600).stdout
    return [json.loads(line) for line in lines.splitlines()]


def averages(readings: list[Event]) -> list[Event]:
    values = defaultdict(list)
    for r in readings:
        values[r["city"], r["time"][:13]].append(r["pm25"])
    return [
        {"city": city, "hour": hour, "avg_pm25": statistics.fmean(pm25), "readings": len(pm25)}
        for (city, hour), pm25 in values.items()
    ]


def exposures(readings: list[Event], incidents: list[Event]) -> list[Event]:
    def minutes_after(r: Event, i: Event) -> float:
        return (datetime.fromisoformat(r["time"]) - datetime.fromisoformat(i["time"])) / timedelta(minutes=1)

    return [r | i for r in readings for i in incidents if r["city"] == i["city"] and 0 <= minutes_after(r, i) < 30]


def average_row(e: Event) -> Row:
    return e["city"], e["hour"][:13], round(e["avg_pm25"], 6), e["readings"]


def exposure_row(e: Event) -> Row:
    return e["id"], e["pm25"], e["kind"]


def compare(what: str, got: Iterable[Row], want: Iterable[Row]) -> None:
    rows, expected = sorted(got), sorted(want)
    if rows != expected or not rows:
        sys.exit(f"{what} differ:\n got {rows}\nwant {expected}")
    print(f"{len(rows)} {what} are as computed directly")


def main(kafka: str, checkpoints: str) -> None:
    dice = random.Random(1)
    first = [
        reading(city, minute, usual + dice.randint(-50, 50))
        for city, usual in USUAL_PM25.items()
        for minute in range(0, 200, 5)
    ]
    incidents = [
        {"city": "Beijing", "kind": "fire", "time": at(70)},
        {"city": "Shanghai", "kind": "traffic jam", "time": at(180)},
    ]
    # The newest reading is from minute 195, which will put the watermark at 185.
    late = [reading("Shanghai", 187, 500)]
    too_late = [reading("Beijing", 1, 9999), reading("Chengdu", 121, 9999)]
    counted = first + late

    out_of_order_with_repeats = dice.sample(first, len(first)) + dice.sample(first, 20)
    publish("readings", out_of_order_with_repeats)
    publish("incidents", incidents)
    script = Path(__file__).with_name("job.py")
    job = subprocess.Popen([sys.executable, script, kafka, checkpoints], stdout=subprocess.PIPE)
    try:
        receive("averages", "--count", str(3 * len(USUAL_PM25)))  # three hours have closed
        publish("readings", too_late + late + first[-2:])
        publish("readings", [reading("Beijing", 600, 0)])  # which closes the fourth
        hourly, exposed = averages(counted), exposures(counted, incidents)
        receive("averages", "--count", str(len(hourly)))
        receive("exposures", "--count", str(len(exposed)))

        compare("averages", map(average_row, receive("averages", "--idle", "3s")), map(average_row, hourly))
        compare("exposures", map(exposure_row, receive("exposures", "--idle", "3s")), map(exposure_row, exposed))
        alerts = receive("averages", "avg_pm25 > 150", "--idle", "3s")
        compare("alerts", map(average_row, alerts), (average_row(e) for e in hourly if e["avg_pm25"] > 150))
    finally:
        job.terminate()
        job.communicate()  # Spark's JVM shares the pipe, so this waits for it too


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
