-- Deletes those pieces (KEYS[2] onwards) that are still in the staged set (KEYS[1]).
for i = 2, #KEYS do
  if redis.call('ZREM', KEYS[1], KEYS[i]) == 1 then redis.call('UNLINK', KEYS[i]) end
end
