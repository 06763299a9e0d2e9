-- Take the first waiting step of a lane and lease it, on Redis's clock.
local waiting, leases, messages = KEYS[1], KEYS[2], KEYS[3]
local job_prefix, steps_prefix, token, lease_ms = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local step = redis.call("ZPOPMIN", waiting)[1]
if not step then return false end
if messages then redis.call("RPOP", messages) end

local job, index = string.match(step, "^(.*)/(.*)$")
local time = redis.call("TIME")
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)

redis.call("ZADD", leases, now_ms + lease_ms, step)
redis.call("HSET", steps_prefix .. job, "token:" .. index, token)
redis.call("HINCRBY", steps_prefix .. job, "tries:" .. index, 1)
redis.call("HSETNX", job_prefix .. job, "started_ms", now_ms)
return {step, redis.call("HGET", job_prefix .. job, "record")}
