-- Removes old tasks, and renews the replica's lease, errands and locks.
-- Returns some tasks that may be orphans with their versions, some errands that are now this
-- replica's, and whether there is more to remove.
local trusts_leases, retention, max_tasks = take() == '1', tonumber(take()), tonumber(take())
local AT_ONCE = 500

-- Removing comes first: a Redis that is out of memory refuses a script whose first write adds.
local more_to_remove = 0
for _, phase in ipairs({ 'ended', 'waiting' }) do
  local expired = redis.call('ZCOUNT', key(phase), '-inf', now() - retention)
  local due = math.max(expired, redis.call('ZCARD', key(phase)) - max_tasks)
  if due > 0 then
    for _, name in ipairs(redis.call('ZRANGE', key(phase), 0, math.min(due, AT_ONCE) - 1)) do
      redis.call('ZREM', key(phase), name)
      local task = load_task(name)
      if task then
        unlist(name, task)
      end
      redis.call('UNLINK', key('task', name), key('log', name), key('dialogue', name), key('webhooks', name))
    end
  end
  if due > AT_ONCE then
    more_to_remove = 1
  end
end

renew_lease()
redis.call('PUBLISH', key('news'), replica)
local renewed = now() + lease
for _ = 1, tonumber(take()) do
  redis.call('ZADD', key('errands'), 'XX', renewed, take())
end
while taken < #ARGV do
  local token, lock = take(), take()
  if redis.call('GET', lock) == token then
    redis.call('PEXPIRE', lock, lease)
  end
end

local orphans = {}
local function offer_tasks_of(holder)
  local names = redis.call('SRANDMEMBER', key('running', holder), AT_ONCE)
  for _, name in ipairs(names) do
    local version = redis.call('LLEN', key('log', name))
    if version == 0 then
      redis.call('SREM', key('running', holder), name)
    else
      table.insert(orphans, name)
      table.insert(orphans, version)
    end
  end
  return #names
end

local run_out = trusts_leases and now() or 0
for _, dead in ipairs(redis.call('ZRANGEBYSCORE', key('replicas'), 0, run_out)) do
  if offer_tasks_of(dead) == 0 then
    redis.call('ZREM', key('replicas'), dead)
  end
end
-- The replica checks its own too. It has no turn for one whose first write landed after timing out,
-- or whose last writes were lost when Redis restarted.
offer_tasks_of(replica)

local errands = redis.call('ZRANGEBYSCORE', key('errands'), 0, run_out, 'LIMIT', 0, AT_ONCE)
for _, errand in ipairs(errands) do
  redis.call('ZADD', key('errands'), renewed, errand)
end

return { orphans, errands, more_to_remove }
