-- Take the first waiting step of a lane and lease it, on Redis's clock.
local waiting, leases, messages = KEYS[1], KEYS[2], KEYS[3]
local job_prefix, steps_prefix, token, lease_ms = ARGV[1], ARGV[2], ARGV[3], ARGV[4]

local step = redis.call("ZRANGE", waiting, 0, 0)[1]
if not step then return false end

local job, index = string.match(step, "^(.*)/(.*)$")
local record = redis.call("HGET", job_prefix .. job, "record")
local time = redis.call("TIME")
local now_ms = time[1] * 1000 + math.floor(time[2] / 1000)

local writes = {
  {"ZREM", waiting, step},
  {"ZADD", leases, now_ms + lease_ms, step},
  {"HSET", steps_prefix .. job, "token:" .. index, token},
  {"HINCRBY", steps_prefix .. job, "tries:" .. index, 1},
  {"HSETNX", job_prefix .. job, "started_ms", now_ms},
}
if messages then table.insert(writes, {"RPOP", messages}) end

local refusal = missing_right(writes)
if refusal then return refusal end

for _, words in ipairs(writes) do redis.call(unpack(words)) end
return {step, record}
