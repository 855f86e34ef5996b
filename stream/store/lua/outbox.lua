-- Every move of a delivery; sinks/outbox.py draws them. ARGV names one and gives its details.
local waiting, underway, shipments, doubts, totals, pending_hours, seals, sinks = unpack(KEYS, 1, 8)
local FIRST_HASH = 9 -- the remaining KEYS are hashes of profiles
local moves = {}

local function wait(delivery)
  redis.call('ZADD', waiting, string.match(delivery, '^%S+'), delivery)
end

local function is_unchanged(move)
  local stored = redis.call('HGET', shipments, move.transaction)
  return stored and cjson.decode(stored).commits == move.commits
end

-- The hashes come in pairs, one pair per hour: the pending one, and its sealed name.
function moves.seal(move)
  redis.call('SADD', sinks, move.sink)
  for i, part in ipairs(move.hours) do
    local pending, sealed = KEYS[FIRST_HASH + 2 * i - 2], KEYS[FIRST_HASH + 2 * i - 1]
    redis.call('ZREM', pending_hours, part.hour)
    if redis.call('EXISTS', pending) == 1 then
      redis.call('RENAME', pending, sealed)
      redis.call('INCR', seals)
      redis.call('ZADD', underway, move.now, part.delivery)
      wait(part.delivery)
    end
  end
end

function moves.bind(move)
  for _, delivery in ipairs(move.deliveries) do
    if not redis.call('ZSCORE', waiting, delivery) then return false end
  end
  for _, delivery in ipairs(move.deliveries) do
    redis.call('ZREM', waiting, delivery)
  end
  redis.call('HSET', shipments, move.transaction, move.shipment)
  return true
end

function moves.revise(move)
  if not is_unchanged(move) then return false end
  redis.call('HSET', shipments, move.transaction, move.shipment)
  return true
end

function moves.release(move)
  if not is_unchanged(move) then return false end
  redis.call('HDEL', shipments, move.transaction)
  for _, delivery in ipairs(move.deliveries) do
    if redis.call('ZSCORE', underway, delivery) then wait(delivery) end
  end
  return true
end

-- Arrival is a fact, so it also settles what another process has put in doubt meanwhile.
function moves.finish(move)
  local finished = 0
  for _, delivery in ipairs(move.deliveries) do
    redis.call('ZREM', waiting, delivery)
    finished = finished + redis.call('ZREM', underway, delivery) + redis.call('HDEL', doubts, delivery)
  end
  for i = FIRST_HASH, #KEYS do
    redis.call('UNLINK', KEYS[i])
  end
  redis.call('HINCRBY', totals, 'delivered', finished)
  redis.call('HINCRBY', totals, 'transactions', redis.call('HDEL', shipments, move.transaction))
end

function moves.park(move)
  local bound = redis.call('HDEL', shipments, move.transaction) == 1
  for _, delivery in ipairs(move.deliveries) do
    local ours = bound or (move.transaction == '' and redis.call('ZREM', waiting, delivery) == 1)
    if ours and redis.call('ZREM', underway, delivery) == 1 then
      redis.call('HSET', doubts, delivery, move.note)
    end
  end
end

function moves.send_again(move)
  for _, delivery in ipairs(move.deliveries) do
    if redis.call('HDEL', doubts, delivery) == 1 then
      redis.call('ZADD', underway, move.now, delivery)
      wait(delivery)
    end
  end
end

function moves.count_retry()
  redis.call('HINCRBY', totals, 'retries', 1)
end

function moves.unsubscribe(move)
  redis.call('SREM', sinks, move.sink)
  redis.call('INCR', seals)
end

return moves[ARGV[1]](cjson.decode(ARGV[2]))
