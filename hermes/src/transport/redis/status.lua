-- Counts an agent's live workers, and its requests: unfinished, taken and dead.
local workers, dead = KEYS[1], KEYS[2]
local unfinished, taken = 0, 0
for lane = 3, #KEYS do
  unfinished = unfinished + redis.call('XLEN', KEYS[lane])
  taken = taken + (redis.pcall('XPENDING', KEYS[lane], 'workers')[1] or 0)
end
local live = redis.call('ZCOUNT', workers, redis.call('TIME')[1], '+inf')
return { live, math.max(unfinished - taken, 0), taken, redis.call('XLEN', dead) }
