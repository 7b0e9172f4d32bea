-- Adds a request to the stream KEYS[1], and gives its id, or nothing if the stream is full.
local envelope, caller, tag, limit = unpack(ARGV)
if redis.call('XLEN', KEYS[1]) >= tonumber(limit) then return false end
return redis.call('XADD', KEYS[1], '*', 'envelope', envelope, 'caller', caller, 'tag', tag)
