-- Returns field ARGV[i] of each hash KEYS[i], stopping once past the last ARGV in bytes.
local values, room = {}, tonumber(ARGV[#ARGV])
for i, key in ipairs(KEYS) do
  values[i] = redis.call('HGET', key, ARGV[i])
  room = room - #(values[i] or '')
  if room < 0 then break end
end
return values
