-- KEYS: reports (hash), expiries (sorted set). Returns the reports that have not expired.
local reports = {}
for _, instance in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], '(' .. redis.call('TIME')[1], '+inf')) do
  reports[#reports + 1] = redis.call('HGET', KEYS[1], instance)
end
return reports
