-- Apply a transaction, provided that nothing it read has changed.
--
-- ARGV is a run of operations: a count, then that many words. Nothing is written until every
-- check has passed and every write is known to be allowed, so either all happen or none does.
--
--   EXPECT answer command...   stop with "changed" unless the command gives this answer
--   UNDER limit set            stop with "busy" unless the sorted set has fewer members
--   ROOM share                 stop with the share if Redis uses more than that of its memory
--   EVENT listeners ...        add an event to the outboxes, as outbox.lua says
--   RELEASE chunk              drop one reference to a chunk, and free it with the last
--   anything else              a Redis command

local writes = {}
local position = 1
while position <= #ARGV do
  local first = position + 1
  local last = position + tonumber(ARGV[position])
  local operation = ARGV[first]

  if operation == "EXPECT" then
    local answer = redis.call(unpack(ARGV, first + 2, last))
    if tostring(answer or "") ~= ARGV[first + 1] then return "changed" end
  elseif operation == "UNDER" then
    if redis.call("ZCARD", ARGV[last]) >= tonumber(ARGV[first + 1]) then return "busy" end
  elseif operation == "ROOM" then
    local used, limit = memory()
    if limit > 0 and used > limit * tonumber(ARGV[last]) then return ARGV[last] end
  elseif operation == "EVENT" then
    add_event(writes, unpack(ARGV, first + 1, last))
  elseif operation == "RELEASE" then
    table.insert(writes, {"HINCRBY", ARGV[last], "references", -1})
    table.insert(writes, {"DEL", ARGV[last], only_if_unreferenced = true})
  else
    table.insert(writes, {unpack(ARGV, first, last)})
  end

  position = last + 1
end

local refusal = missing_right(writes)
if refusal then return refusal end

local answer
for _, words in ipairs(writes) do
  if not (words.only_if_unreferenced and answer > 0) then answer = redis.call(unpack(words)) end
end
return "committed"
