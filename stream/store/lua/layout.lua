-- Returns the store's layout version (KEYS[1]), which is ARGV[1] if the store is new.
return redis.call('SET', KEYS[1], ARGV[1], 'NX', 'GET') or ARGV[1]
