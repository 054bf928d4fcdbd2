"""Windows and a join over Siftbus's durable topics, which are plain Kafka topics.

usage: job.py KAFKA_ADDRESSES CHECKPOINT_FOLDER
"""

import sys
from pathlib import Path

import pyspark
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f

LATENESS = "10 minutes"


def read(spark: SparkSession, kafka: str, topic: str, schema: str) -> DataFrame:
    """Read a topic's events. A record's value is the event's body, with no envelope."""
    return (
        spark.readStream.format("kafka")
        .option("kafka.bootstrap.servers", kafka)
        .option("subscribe", topic)
        .option("startingOffsets", "earliest")
        .load()
        .select(f.from_json(f.col("value").cast("string"), schema).alias("body"))
        .select("body.*")
        .withWatermark("time", LATENESS)
    )


def write(rows: DataFrame, kafka: str, topic: str, checkpoints: str) -> None:
    """Start writing each row as an event, keyed by its city."""
    (
        rows.select(f.col("city").alias("key"), f.to_json(f.struct("*")).alias("value"))
        .writeStream.format("kafka")
        .option("kafka.bootstrap.servers", kafka)
        .option("topic", topic)
        .option("checkpointLocation", f"{checkpoints}/{topic}")
        .start()
    )


def hourly_averages(readings: DataFrame) -> DataFrame:
    """One row for each city and hour, once the watermark has passed the hour's end."""
    return (
        readings.groupBy(f.window("time", "1 hour"), "city")
        .agg(f.avg("pm25").alias("avg_pm25"), f.count("*").alias("readings"))
        .select("city", f.col("window.start").alias("hour"), "avg_pm25", "readings")
    )


def exposures(readings: DataFrame, incidents: DataFrame) -> DataFrame:
    """Each reading that was taken in the half hour after an incident in its city."""
    after = f.expr("r.city = i.city AND r.time >= i.time AND r.time < i.time + INTERVAL 30 MINUTES")
    joined = readings.alias("r").join(incidents.alias("i"), after)
    return joined.select("r.city", "r.id", "r.pm25", "i.kind")


def main(kafka: str, checkpoints: str) -> None:
    spark = (
        SparkSession.builder.master("local[2]")
        .config("spark.jars.packages", f"org.apache.spark:spark-sql-kafka-0-10_2.13:{pyspark.__version__}")
        .config("spark.jars.ivySettings", str(Path(__file__).resolve().with_name("ivysettings.xml")))
        .config("spark.driver.memory", "1g")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.ui.enabled", "false")
        .config("spark.sql.shuffle.partitions", "1")
        .config("spark.sql.session.timeZone", "UTC")
        .getOrCreate()
    )
    readings = read(spark, kafka, "readings", "id STRING, city STRING, pm25 DOUBLE, time TIMESTAMP")
    readings = readings.dropDuplicates(["id", "time"])
    incidents = read(spark, kafka, "incidents", "city STRING, kind STRING, time TIMESTAMP")
    write(hourly_averages(readings), kafka, "averages", checkpoints)
    write(exposures(readings, incidents), kafka, "exposures", checkpoints)
    spark.streams.awaitAnyTermination()


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
