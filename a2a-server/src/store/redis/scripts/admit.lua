-- Counts a request in all windows. If one is full, returns its position and the wait instead.
local request, time, windows = take(), now(), {}
while taken < #ARGV do
  local window = key('window', take())
  local limit, period, member = tonumber(take()), tonumber(take()), take()
  redis.call('ZREMRANGEBYSCORE', window, '-inf', time - period)
  local excess = redis.call('ZCARD', window) - limit
  if excess >= 0 and (member == '' or redis.call('EXISTS', key('member', member)) == 0) then
    local blocking = redis.call('ZRANGE', window, excess, excess, 'WITHSCORES')[2] or time
    return { #windows, blocking + period - time }
  end
  table.insert(windows, { key = window, period = period, member = member })
end

for _, window in ipairs(windows) do
  redis.call('ZADD', window.key, time, request)
  redis.call('PEXPIRE', window.key, window.period)
  if window.member ~= '' then
    redis.call('SET', key('member', window.member), '', 'PX', window.period)
  end
end
return false
