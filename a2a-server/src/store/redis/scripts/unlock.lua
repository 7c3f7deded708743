-- Releases a lock, unless it ran out and is now someone else's.
local lock, token = take(), take()
if redis.call('GET', lock) == token then
  redis.call('DEL', lock)
end
