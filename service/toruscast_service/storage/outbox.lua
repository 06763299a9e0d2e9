-- Part of the commit script: turn an event into writes to the outbox of each webhook that wants it.
-- webhooks/outbox.py describes the keys.

-- The webhooks divide this share of Redis's memory evenly, so a dead one takes nothing from others.
local BACKLOG_SHARE, MEMORY_IF_UNLIMITED = 0.05, 2 ^ 31
local BYTES_BESIDES_BODY = 400

local function memory()
  local info = redis.call("INFO", "memory")
  return tonumber(string.match(info, "used_memory:(%d+)")),
    tonumber(string.match(info, "maxmemory:(%d+)"))
end

local function backlog_limit()
  local _, limit = memory()
  local webhooks = redis.call("ZCARD", "toruscast:index:webhook")
  return BACKLOG_SHARE * (limit > 0 and limit or MEMORY_IF_UNLIMITED) / webhooks
end

local function add_event(writes, listeners_key, forecaster, id, body)
  local listeners = redis.call("HGETALL", listeners_key)
  if #listeners == 0 then return end
  local limit = backlog_limit()
  for index = 1, #listeners, 2 do
    local name, limited_to = listeners[index], listeners[index + 1]
    if limited_to == "" or string.find(limited_to, " " .. forecaster .. " ", 1, true) then
      local counts, due = "toruscast:outbox-counts:" .. name, "toruscast:outbox-due:" .. name
      local bytes = tonumber(redis.call("HGET", counts, "bytes") or 0)
      if bytes + BYTES_BESIDES_BODY * redis.call("ZCARD", due) < limit then
        table.insert(writes, {"HSET", "toruscast:outbox-bodies:" .. name, id, body})
        table.insert(writes, {"HINCRBY", counts, "bytes", #body})
        table.insert(writes, {"ZADD", due, 0, id})
        table.insert(writes, {"ZADD", "toruscast:outbox-ids:" .. name, 0, id})
      else
        table.insert(writes, {"HINCRBY", counts, "missed", 1})
        table.insert(writes, {"HSETNX", counts, "first_untold", id})
        table.insert(writes, {"HSET", counts, "last_untold", id})
      end
    end
  end
end

