-- Adds an upload's staged pieces to a transaction, unless an upload of that name is in it.
local record, files = KEYS[1], KEYS[2]
local name, pieces, max_pieces, upload = ARGV[1], ARGV[2], tonumber(ARGV[3]), cjson.decode(ARGV[4])
if redis.call('HEXISTS', files, name) == 1 then return 'passed over' end

local state = redis.call('HGET', record, 'state')
if state == 'aborted' then return 'passed over' end
if state ~= 'open' then return 'gone' end
local total = tonumber(redis.call('HGET', record, 'pieces')) + #cjson.decode(pieces)
if total > max_pieces then return 'too large' end

redis.call('HSET', files, name, pieces)
redis.call('EXPIRE', files, redis.call('TTL', record))
redis.call('HSET', record, 'pieces', total)
note_traces(3, upload)
return 'attached'
