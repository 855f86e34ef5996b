-- Writes one piece. ARGV: when it may be swept, then its fields and values.
local staged, piece = KEYS[1], KEYS[2]
redis.call('ZADD', staged, ARGV[1], piece)
redis.call('HSET', piece, unpack(ARGV, 2))
