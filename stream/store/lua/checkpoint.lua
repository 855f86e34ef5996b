-- Publishes staged pieces and moves the offsets, or changes nothing and says why.
-- Offsets stay strings throughout, since Lua rounds large integers.
local progress, gaps, sinks = KEYS[1], KEYS[2], KEYS[3]
local checkpoint = cjson.decode(ARGV[1])
local GAPS_KEPT = 100

local function stored(field)
  return redis.call('HGET', progress, field)
end

local function refusal()
  if stored('halt') then return 'the dataset is halted' end
  if (stored('generation') or '0') ~= checkpoint.generation then
    return 'the offsets were reset'
  end
  for _, move in ipairs(checkpoint.moves) do
    if (stored(move.id_field) or move.topic_id) ~= move.topic_id then
      return 'the stored offsets belong to another topic of the same name'
    end
    if (stored(move.offset_field) or '') ~= move.from then
      return 'the stored offsets have moved'
    end
  end
  if not all_staged() then return 'its staged pieces were swept' end
end

local reason = refusal()
if reason then return reason end

for _, sink in ipairs(checkpoint.sinks) do redis.call('SADD', sinks, sink) end
publish()
for _, move in ipairs(checkpoint.moves) do
  redis.call('HSET', progress, move.id_field, move.topic_id, move.offset_field, move.to)
end
for _, gap in ipairs(checkpoint.gaps) do redis.call('LPUSH', gaps, gap) end
redis.call('LTRIM', gaps, 0, GAPS_KEPT - 1)
redis.call('HINCRBY', progress, 'offsets-lost', checkpoint.offsets_lost)
redis.call('HSET', progress, 'checkpointed', publication.now)
