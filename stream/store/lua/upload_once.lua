-- Publishes an upload unless its receipt exists. Returns whether it did, or nil if swept.
local receipt, receipt_kept, upload = KEYS[1], tonumber(ARGV[1]), cjson.decode(ARGV[2])
if redis.call('EXISTS', receipt) == 1 then return 0 end
if not all_staged() then return nil end

publish()
redis.call('SET', receipt, 1)
if receipt_kept > 0 then redis.call('EXPIRE', receipt, receipt_kept) end
note_traces(2, upload)
return 1
