"""Profile a Spark DataFrame by day and region, and upload it all in one transaction.

streamprofile serve &
WHYLABS_API_ENDPOINT=http://localhost:8080 spark-submit examples/profile_in_spark.py
"""

from pyspark.sql import SparkSession

from stream import api, spark

session = SparkSession.builder.getOrCreate()
orders = session.range(3000).selectExpr(
    "current_timestamp() - make_dt_interval(id % 3) as ts",
    "if(id % 2 = 0, 'eu', 'us') as region",
    "cast(id / 100 as decimal(10, 2)) as price",
)

profiles = spark.profile(orders, time_field="ts", granularity="day", segments=["region"])
api.upload(profiles, dataset_id="orders")
