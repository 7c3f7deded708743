-- Returns the format of what is stored, which is ours if nothing is.
redis.call('SET', key('format'), take(), 'NX')
return redis.call('GET', key('format'))
