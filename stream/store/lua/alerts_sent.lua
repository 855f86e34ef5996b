-- Takes the notices in ARGV off the list KEYS[1].
for _, notice in ipairs(ARGV) do redis.call('LREM', KEYS[1], 1, notice) end
