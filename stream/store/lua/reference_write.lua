-- Adds a profile to a reference's draft, unless its part has arrived whole before.
local profiles, arrived = KEYS[1], KEYS[2]
local part, kept, field, profile = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
if redis.call('SISMEMBER', arrived, part) == 1 then return end
redis.call('HSET', profiles, field, profile)
redis.call('EXPIRE', profiles, kept)
