-- Extend a step's lease and note its progress. Answers 0 if the caller no longer holds it.
local leases, job, steps = KEYS[1], KEYS[2], KEYS[3]
local step, token_field, token, lease_ms, progress = ARGV[1], ARGV[2], ARGV[3], ARGV[4], ARGV[5]

if redis.call("HGET", steps, token_field) ~= token then return 0 end

local time = redis.call("TIME")
redis.call("ZADD", leases, time[1] * 1000 + math.floor(time[2] / 1000) + lease_ms, step)
if tonumber(progress) > tonumber(redis.call("HGET", job, "progress") or 0) then
  redis.call("HSET", job, "progress", progress)
end
return 1
