-- Opens a transaction. ARGV: when it expires, and for how many seconds it is remembered.
redis.call('HSET', KEYS[1], 'state', 'open', 'expires', ARGV[1], 'pieces', 0)
redis.call('EXPIRE', KEYS[1], ARGV[2])
