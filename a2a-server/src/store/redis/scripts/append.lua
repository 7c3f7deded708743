-- Adds events to a task. Returns its version and webhooks, or nothing if it is refused.
local name, writer = take(), take()
local is_new, same_writer, expected_version = take() == '1', take() == '1', tonumber(take())
local state, phase, rank = take(), take(), take() -- empty if the status stays
local of_owner, of_context = take(), take()
local webhook_id, webhook = take(), take()
local overrules = take() == '1'

renew_lease()

local task = load_task(name)
local version = redis.call('LLEN', key('log', name))
if is_new then
  if task then
    return false
  end
  redis.call('HSET', key('task', name), 'of_owner', of_owner, 'of_context', of_context)
  if webhook ~= '' then
    redis.call('HSET', key('webhooks', name), webhook_id, webhook)
  end
else
  if not task or task.phase == 'ended'
    or (same_writer and task.writer ~= writer)
    or (expected_version and expected_version ~= version) then
    return false
  end
  of_owner, of_context = task.of_owner, task.of_context
  redis.call('PUBLISH', key('news'), replica .. ' ' .. name)
end

local largest = task and tonumber(task.largest) or 1
while taken < #ARGV do
  local is_artifact, event = take(), take()
  largest = math.max(largest, #event)
  version = redis.call('RPUSH', key('log', name), event)
  if is_artifact == '0' then
    redis.call('RPUSH', key('dialogue', name), event)
  end
end
redis.call('HSET', key('task', name), 'writer', writer, 'largest', largest)

if state ~= '' then
  if task then
    unlist(name, task)
  end
  redis.call('HSET', key('task', name), 'state', state, 'phase', phase, 'rank', rank, 'replica', replica)
  for _, listing in ipairs(listings_of({ of_owner = of_owner, of_context = of_context, state = state })) do
    redis.call('ZADD', key('listing', listing), 0, rank)
  end
  if phase == 'running' then
    redis.call('SADD', key('running', replica), name)
  else
    redis.call('ZADD', key(phase), now(), name)
  end
end

local webhooks = redis.call('HGETALL', key('webhooks', name))
if #webhooks > 0 and (phase == 'ended' or phase == 'waiting') then
  redis.call('ZADD', key('errands'), now() + lease, version .. ' ' .. name)
end
if overrules then
  redis.call('ZADD', key('errands'), now() + lease, '0 ' .. name)
end
return { version, webhooks }
