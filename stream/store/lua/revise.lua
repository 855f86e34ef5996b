-- Runs one command on each of KEYS[4] onwards and moves to the next revision, or does nothing.
-- ARGV: the revision and seal count that were read, the next revision, and then for each
-- command its name, the number of its arguments, and those.
local revision, seals, readers = KEYS[1], KEYS[2], KEYS[3]
if (redis.call('GET', revision) or '') ~= ARGV[1] then return false end
if (redis.call('GET', seals) or '') ~= ARGV[2] then return false end
if redis.call('EXISTS', readers) == 1 then return false end

local commands, at = {}, 4
for i = 4, #KEYS do
  local name, count = ARGV[at], tonumber(ARGV[at + 1])
  -- A failover can take back an increment after it was read. It must not be merged then.
  if name == 'HDEL' and redis.call('HEXISTS', KEYS[i], ARGV[at + 2]) == 0 then return false end
  commands[#commands + 1] = {name, KEYS[i], unpack(ARGV, at + 2, at + 1 + count)}
  at = at + 2 + count
end

for _, command in ipairs(commands) do redis.call(unpack(command)) end
redis.call('SET', revision, ARGV[3])
return true
