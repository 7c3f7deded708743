-- Returns how many tasks match, and the events of each on the page.
local listing, newest, oldest, limit = key('listing', take()), take(), take(), take()
local owner, log = take(), take()

local page = {}
for i, rank in ipairs(redis.call('ZREVRANGEBYLEX', listing, newest, oldest, 'LIMIT', 0, limit)) do
  local id = string.sub(rank, string.find(rank, '.', 1, true) + 1)
  page[i] = redis.call('LRANGE', key(log, owner .. id), 0, -1)
end
return { redis.call('ZLEXCOUNT', listing, oldest, '+'), page }
