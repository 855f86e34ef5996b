-- Adds names to a set, in order, while it is below its cap. Returns its size.
local admitted, cap = KEYS[1], tonumber(ARGV[1])
local size = redis.call('SCARD', admitted)
for _, name in ipairs(cjson.decode(ARGV[2])) do
  if size >= cap then break end
  size = size + redis.call('SADD', admitted, name)
end
return size
