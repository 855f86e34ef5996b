-- Aborts a transaction if it is open. Returns its state.
local state = redis.call('HGET', KEYS[1], 'state') or 'gone'
if state ~= 'open' then return state end
redis.call('HSET', KEYS[1], 'state', 'aborted')
return 'aborted'
