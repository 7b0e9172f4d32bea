-- Stores an entry's reply, and only then acknowledges the entry and deletes it.
local stream, message, dead = unpack(KEYS)
local entry, replies, caller, tag, reply, record, keep, why_dead = unpack(ARGV)

local function tell(caller, tag)
  local told = redis.pcall('XADD', replies .. caller, '*', 'tag', tag, 'envelope', reply)
  -- A caller that named some other kind of key must not hold up the stream.
  if not told.err then redis.call('EXPIRE', replies .. caller, 3600) elseif not told.err:find('WRONGTYPE') then error(told) end
end

local original = why_dead ~= '' and redis.call('XRANGE', stream, entry, entry)[1]
if original then
  local fields = { unpack(original[2], 1, math.min(#original[2], 64)) }
  redis.call('XADD', dead, 'MAXLEN', '~', 10000, '*', 'reason', why_dead, 'stream', stream, 'entry', entry, unpack(fields))
end
if caller ~= '' then tell(caller, tag) end

local first = redis.call('HMGET', message, 'stream', 'entry')
if first[1] == stream and first[2] == entry then
  for _, field in ipairs(redis.call('HKEYS', message)) do
    if field:sub(1, 3) == 'to:' then
      tell(redis.call('HGET', message, field), field:sub(4))
      redis.call('HDEL', message, field)
    end
  end
  redis.call('HDEL', message, 'stream', 'entry')
  if record == '1' then redis.call('HSET', message, 'reply', reply) end
  redis.call('PEXPIRE', message, keep)
end
redis.call('XACK', stream, 'workers', entry)
redis.call('XDEL', stream, entry)
