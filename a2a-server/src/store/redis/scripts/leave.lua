-- Ends the replica's lease and gives up its errands, in a way that the others believe at once.
redis.call('ZADD', key('replicas'), 0, replica)
while taken < #ARGV do
  redis.call('ZADD', key('errands'), 'XX', 0, take())
end
