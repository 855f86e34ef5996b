-- Halts a dataset, unless its offsets were reset since the caller saw the fault.
local progress, generation, reason = KEYS[1], ARGV[1], ARGV[2]
if (redis.call('HGET', progress, 'generation') or '0') == generation then
  redis.call('HSETNX', progress, 'halt', reason)
end
