-- Publishes an open transaction and returns its state: still 'open' if it has gained an upload
-- since the caller counted them (ARGV[1]).
local record, files = KEYS[1], KEYS[2]
local state = redis.call('HGET', record, 'state') or 'gone'
if state ~= 'open' or redis.call('HLEN', files) ~= tonumber(ARGV[1]) then return state end
if not all_staged() then return 'gone' end

publish()
redis.call('HSET', record, 'state', 'committed')
return 'committed'
