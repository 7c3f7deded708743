-- Returns a task's webhooks after a change, if one is given, or nothing if the task is missing.
local name, change, id = take(), take(), take()
if redis.call('EXISTS', key('task', name)) == 0 then
  return false
end

local webhooks = key('webhooks', name)
if change == 'delete' then
  redis.call('HDEL', webhooks, id)
elseif change == 'put' then
  local sealed, limit = take(), tonumber(take())
  if redis.call('HLEN', webhooks) - redis.call('HEXISTS', webhooks, id) < limit then
    redis.call('HSET', webhooks, id, sealed)
  end
end
return redis.call('HGETALL', webhooks)
