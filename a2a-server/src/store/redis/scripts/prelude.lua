-- Starts every script. After the prefix, the keys are:
--
--   format:            the version of this layout
--   task:NAME          hash: writer, state, phase, rank, its two listings, the replica running it,
--                      the size of its largest event
--   log:NAME           list: the task's events; its length is the task's version
--   dialogue:NAME      list: the same without those of artifacts
--   webhooks:NAME      hash: by id
--   listing:LISTING    sorted set of ranks, and one more for each state with its number appended
--   running:REPLICA    set of names
--   ended: waiting:    sorted sets of names, by the time they got there
--   replicas:          sorted set of replicas, by the end of their leases
--   errands:           sorted set of `NUMBER NAME`, by when another replica may take them
--   value: lock: window: member:   shared state
--
-- Replicas announce their writes and their beats on the channel `news:`.
local prefix, replica, lease = ARGV[1], ARGV[2], tonumber(ARGV[3])

local taken = 3
local function take()
  taken = taken + 1
  return ARGV[taken]
end

local function key(kind, name)
  return prefix .. kind .. ':' .. (name or '')
end

-- In milliseconds, by the one clock that all replicas share.
local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function renew_lease()
  redis.call('ZADD', key('replicas'), now() + lease, replica)
end

local function load_task(name)
  local fields, task = redis.call('HGETALL', key('task', name)), {}
  for i = 1, #fields, 2 do
    task[fields[i]] = fields[i + 1]
  end
  return #fields > 0 and task or nil
end

local function listings_of(task)
  return { task.of_owner, task.of_owner .. task.state, task.of_context, task.of_context .. task.state }
end

-- The events of a log from `start` up to `stop`, and their size. It ends early past `room` bytes.
local function read_log(log, name, start, stop, room)
  local largest = tonumber(redis.call('HGET', key('task', name), 'largest')) or 1
  local step = math.max(1, math.floor(2 ^ 20 / largest))
  local events, bytes = {}, 0
  for first = start, stop - 1, step do
    for _, event in ipairs(redis.call('LRANGE', key(log, name), first, math.min(first + step, stop) - 1)) do
      events[#events + 1] = event
      bytes = bytes + #event
    end
    if bytes > room then
      break
    end
  end
  return events, bytes
end

-- Takes a task out of everything that is ordered by its status.
local function unlist(name, task)
  for _, listing in ipairs(listings_of(task)) do
    redis.call('ZREM', key('listing', listing), task.rank)
  end
  if task.phase == 'running' then
    redis.call('SREM', key('running', task.replica), name)
  else
    redis.call('ZREM', key(task.phase), name)
  end
end

