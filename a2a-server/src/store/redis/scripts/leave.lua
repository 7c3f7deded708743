-- Ends the replica's lease, in a way that the others believe at once.
redis.call('ZADD', key('replicas'), 0, replica)
