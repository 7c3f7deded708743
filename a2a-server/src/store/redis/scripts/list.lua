-- Returns how many tasks match, whether there is another page, and for each task on this one its
-- name, the length of its log and its events. Only the first task can have more than these.
local listing, newest, oldest = key('listing', take()), take(), take()
local limit, room, owner, log = tonumber(take()), tonumber(take()), take(), take()

local ranks, page = redis.call('ZREVRANGEBYLEX', listing, newest, oldest, 'LIMIT', 0, limit + 1), {}
for i = 1, math.min(#ranks, limit) do
  local name = owner .. string.sub(ranks[i], string.find(ranks[i], '.', 1, true) + 1)
  local length = redis.call('LLEN', key(log, name))
  local events, bytes = read_log(log, name, 0, length, room)
  room = room - bytes
  if room >= 0 or i == 1 then
    page[i] = { name, length, events }
  end
  if room < 0 then
    break
  end
end
return { redis.call('ZLEXCOUNT', listing, oldest, '+'), #page < #ranks and 1 or 0, page }
