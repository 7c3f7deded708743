-- Returns a task's version, the length of one of its logs, and some of that from `start` on.
local name, log, start, room = take(), take(), tonumber(take()), tonumber(take())
local length = redis.call('LLEN', key(log, name))
local events = read_log(log, name, start, length, room)
return { redis.call('LLEN', key('log', name)), length, events }
