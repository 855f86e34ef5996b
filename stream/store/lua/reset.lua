-- Starts a new generation, lifts any halt, and replaces the offsets of some topics.
local progress, reset = KEYS[1], cjson.decode(ARGV[1])

for _, field in ipairs(redis.call('HKEYS', progress)) do
  if reset.topics[field:match('^offset %d+ (.*)') or ''] then
    redis.call('HDEL', progress, field)
  end
end
for field, value in pairs(reset.fields) do redis.call('HSET', progress, field, value) end

-- Generations follow the clock, so that they keep rising even after the store was emptied.
local previous = tonumber(redis.call('HGET', progress, 'generation') or '0')
local generation = math.max(previous + 1, reset.now)
redis.call('HSET', progress, 'generation', string.format('%d', generation))
redis.call('HDEL', progress, 'halt')
return generation
