-- A library for scripts that publish staged pieces behind a guard of their own.
-- Their KEYS and ARGV end with what increments.publication returns.
local publication = cjson.decode(ARGV[#ARGV])
local staged, last_write = KEYS[#KEYS], KEYS[#KEYS - 1]
local before_queues = #KEYS - 2 - #publication.queues

-- Calls a command on many pieces at a time, which is several times faster than on each.
local function on_slices(command, key, pieces)
  local SLICE, replies = 1000, {}
  for first = 1, #pieces, SLICE do
    local last = math.min(first + SLICE - 1, #pieces)
    replies[#replies + 1] = redis.call(command, key, unpack(pieces, first, last))
  end
  return replies
end

-- False if any piece was swept or is published already. Ask before writing anything.
local function all_staged()
  for _, pieces in ipairs(publication.queues) do
    for _, scores in ipairs(on_slices('ZMSCORE', staged, pieces)) do
      for _, score in ipairs(scores) do
        if not score then return false end
      end
    end
  end
  return true
end

local function publish()
  for i, pieces in ipairs(publication.queues) do
    on_slices('ZREM', staged, pieces)
    on_slices('RPUSH', KEYS[before_queues + i], pieces)
    if #pieces > 0 then redis.call('SET', last_write, publication.now) end
  end
end
