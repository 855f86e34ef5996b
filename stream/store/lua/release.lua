-- Deletes KEYS[1] if the token ARGV[1] still has it.
if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end
