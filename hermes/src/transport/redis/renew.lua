-- Says that a worker is alive and still has its entries. Gives the positions of those that were withdrawn.
local workers, worker, lease = KEYS[1], ARGV[1], tonumber(ARGV[2])
local now = tonumber(redis.call('TIME')[1])
redis.call('ZREMRANGEBYSCORE', workers, '-inf', now - 1)
redis.call('ZADD', workers, now + math.ceil(lease / 1000), worker)

local withdrawn = {}
for i = 3, #ARGV, 3 do
  local stream, id, message = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local pending = redis.call('XPENDING', stream, 'workers', id, id, 1)[1]
  -- With JUSTID, a claim is not counted as a delivery.
  local gone = not pending or pending[2] == worker and #redis.call('XCLAIM', stream, 'workers', worker, 0, id, 'JUSTID') == 0
  -- Otherwise it was answered, or a repeat has taken its place.
  if gone and redis.call('HGET', message, 'entry') == id then table.insert(withdrawn, (i - 3) / 3) end
end
return withdrawn
