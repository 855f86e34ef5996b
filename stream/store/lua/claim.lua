-- Gives KEYS[1] to the token ARGV[1] for ARGV[2] milliseconds, unless another token has it.
if (redis.call('GET', KEYS[1]) or ARGV[1]) ~= ARGV[1] then return false end
return redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
