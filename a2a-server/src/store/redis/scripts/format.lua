-- Returns the format of what is stored, which is ours if nothing is.

-- Since Redis 7 a new user may use no channel. Better to learn that now than in the middle of a task.
redis.call('PUBLISH', key('news'), replica)

-- A full Redis refuses even a SET that would change nothing, and only a replica can prune it.
if redis.call('EXISTS', key('format')) == 0 then
  redis.call('SET', key('format'), take())
end
return redis.call('GET', key('format'))
