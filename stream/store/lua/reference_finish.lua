-- Notes that a part is whole. The last one gives the reference its alias.
local profiles, arrived, index = KEYS[1], KEYS[2], KEYS[3]
local part, kept, parts, alias, entry, key_prefix = unpack(ARGV)
if redis.call('SADD', arrived, part) == 0 then return end
redis.call('EXPIRE', arrived, kept)
if redis.call('SCARD', arrived) < tonumber(parts) then return end

local replaced = redis.call('HGET', index, alias)
if replaced then redis.call('UNLINK', key_prefix .. cjson.decode(replaced).id) end
redis.call('PERSIST', profiles)
redis.call('HSET', index, alias, entry)
