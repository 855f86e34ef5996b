-- A library for scripts that publish staged pieces behind a guard of their own.
-- Their KEYS and ARGV end with what increments.publication returns.
local publication = cjson.decode(ARGV[#ARGV])
local staged, last_write = KEYS[#KEYS], KEYS[#KEYS - 1]
local before_queues = #KEYS - 2 - #publication.queues

-- False if any piece was swept or is published already. Ask before writing anything.
local function all_staged()
  for _, pieces in ipairs(publication.queues) do
    for _, piece in ipairs(pieces) do
      if not redis.call('ZSCORE', staged, piece) then return false end
    end
  end
  return true
end

local function publish()
  for i, pieces in ipairs(publication.queues) do
    for _, piece in ipairs(pieces) do
      redis.call('ZREM', staged, piece)
      redis.call('RPUSH', KEYS[before_queues + i], piece)
    end
    if #pieces > 0 then redis.call('SET', last_write, publication.now) end
  end
end
