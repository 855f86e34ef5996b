# A store as layout 1 writes it. Every later release must read this file as it is.
# `{records: N}` stands for a stored profile, whose bytes have fixtures of their own.
- [SET, "streamprofile:layout", 1]
- [SADD, "streamprofile:datasets", consumed/orders]
- [SET, "streamprofile:{consumed/orders}:last-write", "1706659200.5"]
- [SET, "streamprofile:{consumed/orders}:revision", 0b1e2a]
- [SADD, "streamprofile:{consumed/orders}:sinks", platform]
- [SADD, "streamprofile:{consumed/orders}:admitted:segments:1704067200", '{"region":"eu"}']
- [HSET, "streamprofile:{consumed/orders}:progress", generation, 1706000000, topic orders, id,
   offset 0 orders, 47, offsets-lost, 40, checkpointed, "1706659200.5"]
- [RPUSH, "streamprofile:{consumed/orders}:gaps",
   '{"topic":"orders","partition":0,"start":0,"end":40,"noticed_at":1706659200}']

# 00:00 had one record and has folded away. 01:00 has two.
- [ZADD, "streamprofile:{consumed/orders}:hour:folded", 1704067200, 1704067200]
- [ZADD, "streamprofile:{consumed/orders}:hour:starts", 1704070800, 1704070800]
- [ZADD, "streamprofile:{consumed/orders}:hour:written", 1706659200, 1704070800]
- [HSET, "streamprofile:{consumed/orders}:hour:1704070800:segments", '{"region":"eu"}', {records: 2}]
- [HSET, "streamprofile:{consumed/orders}:hour:1704070800:totals", sum, {records: 2}]
- [ZADD, "streamprofile:{consumed/orders}:day:starts", 1704067200, 1704067200]
- [ZADD, "streamprofile:{consumed/orders}:day:written", 1706659200, 1704067200]
- [HSET, "streamprofile:{consumed/orders}:day:1704067200:segments", '{"region":"eu"}', {records: 3}]
- [HSET, "streamprofile:{consumed/orders}:day:1704067200:totals", sum, {records: 3}]
- [ZADD, "streamprofile:{consumed/orders}:pending:platform", 1704070800, 1704070800]
- [HSET, "streamprofile:{consumed/orders}:pending:platform:1704070800", '{"region":"eu"}', {records: 2}]

# Four more records of 01:00 are published, and not yet merged.
- [RPUSH, "streamprofile:{consumed/orders}:queue:profiles", "streamprofile:{consumed/orders}:piece:9f"]
- [HSET, "streamprofile:{consumed/orders}:piece:9f", '1704070800 {"region":"eu"}', {records: 4},
   1704070800 sum, {records: 4}]
