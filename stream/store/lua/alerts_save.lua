-- Writes the monitors' state and queues its notices, unless the state changed since it was read.
local watch, notices = KEYS[1], KEYS[2]
local change = cjson.decode(ARGV[1])
local NOTICES_KEPT = 1000

if tonumber(redis.call('HGET', watch, 'revision') or 0) ~= change.revision then return false end
for name, value in pairs(change.fields) do redis.call('HSET', watch, name, value) end
for _, notice in ipairs(change.notices) do redis.call('RPUSH', notices, notice) end
redis.call('LTRIM', notices, -NOTICES_KEPT, -1)
return redis.call('HINCRBY', watch, 'revision', 1)
