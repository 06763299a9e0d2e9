-- The start of every script. Redis undoes nothing when a script fails, so a script asks whether
-- its user may make every write before it makes the first. Rights cannot change while it runs.

local SCRATCH = "toruscast:scratch"

-- A full Redis lets a script go on once it has written. What is refused is then for us to decide.
redis.pcall("DEL", SCRATCH)

local function refused(...)
  local answer = redis.pcall(...)
  return type(answer) == "table" and string.find(answer.err or "", "user executing the script")
end

-- Redis 6.2 cannot be asked. It grants commands and keys apart, so each is tried harmlessly:
-- the keys by EXISTS, and the command with a scratch key for every argument.
local function rehearse(command, ...)
  local words = {...}
  if command == "PUBLISH" then return not refused(command, words[1], "") end
  if refused("EXISTS", unpack(words, 1, command == "DEL" and #words or 1)) then return false end
  if refused("DEL", SCRATCH) then return false end
  for index = 1, #words do words[index] = SCRATCH end
  local allowed = not refused(command, unpack(words))
  redis.call("DEL", SCRATCH)
  return allowed
end

local may_run = redis.acl_check_cmd or rehearse

-- The error to answer with, if the user may not run one of these commands.
local function missing_right(commands)
  for _, words in ipairs(commands) do
    if not may_run(unpack(words)) then
      return redis.error_reply("NOPERM no right to run " .. words[1] .. " on " .. words[2])
    end
  end
end

