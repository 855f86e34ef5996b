"""Upload three days at once: all of them arrive, or none.

streamprofile serve &
WHYLABS_API_ENDPOINT=http://localhost:8080 python examples/upload_in_a_transaction.py
"""

from datetime import UTC, datetime, timedelta

from stream import api

with api.transaction(dataset_id="orders") as transaction:
    for days_ago in (3, 2, 1):
        orders = [{"price": 10 * days_ago + cents / 100} for cents in range(100)]
        day = datetime.now(UTC) - timedelta(days=days_ago)
        transaction.upload(api.profile(orders, timestamp=day))
