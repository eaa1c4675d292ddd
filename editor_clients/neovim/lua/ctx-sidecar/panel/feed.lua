-- Keeps the panel's data in step with its session: one request at a time, and no late answers.
-- It has a subscription of its own, so it stays on that session when the status item moves on.
local Subscription = require("ctx-sidecar.subscription")
local config = require("ctx-sidecar.config")
local message = require("ctx-sidecar.message")
local server = require("ctx-sidecar.server")
local watch = require("ctx-sidecar.watch")

-- A tool loop changes the usage several times a second.
local PAUSE_MS = 300

---@class ctx_sidecar.Feed
---@field panel? ctx_sidecar.Panel The latest answer. It stays on screen while the next is counted.
---@field answered ctx_sidecar.PanelParams The query that `panel` answers.
---@field query ctx_sidecar.PanelParams
---@field source ctx_sidecar.Subscription
---@field private counted_at? table The moment at which `panel` was asked for.
---@field private failure? string
---@field private subject? string
---@field private on_change fun()
---@field private cancel? fun() Set while a request, or the pause after it, is under way.
---@field private outdated boolean
local Feed = {}
Feed.__index = Feed

---@param answer ctx_sidecar.Answer
---@return string
local function subject_of(answer)
  local who = answer.identity
  return who and vim.json.encode({ who.kernel, who.sessionId, who.branchId, who.model or "" }) or "nobody"
end

---What a panel's figures rest on. A push that changes none of it leaves them current.
---@param usage ctx_sidecar.Usage
local function moment_of(usage)
  return { usage.identity, usage.sample, usage.latestRequest, usage.staleReasons }
end

---@param session ctx_sidecar.SessionRef
---@param usage ctx_sidecar.Usage?
---@return ctx_sidecar.SessionRef
local function pinned(session, usage)
  local who = not session.id and usage and usage.identity
  return who and { kernel = who.kernel, id = who.sessionId, cwd = session.cwd } or session
end

---@param query ctx_sidecar.PanelParams
---@param on_change fun()
---@return ctx_sidecar.Feed
function Feed.new(query, on_change)
  local self = setmetatable({ query = query, answered = query, on_change = on_change }, Feed)
  self.source = Subscription.new({}, function()
    self:update()
  end)
  return self
end

---Move to the status item's session.
function Feed:join_item()
  self.query.request, self.query.number, self.query.more = nil, nil, {}
  self.source:follow(pinned(watch.session(), watch.usage()))
end

---What the status item shows, if that is another session.
---@return string?
function Feed:other()
  local item, own = watch.usage(), self.source.usage
  local who, session = item and item.identity, self.source.session
  if who and (own or session.id) and (who.kernel ~= session.kernel or who.sessionId ~= session.id) then
    return watch.display().text
  end
end

---Why the figures on screen are not current, where the panel itself cannot know.
---@return string?
function Feed:doubt()
  local usage, status = self.source.usage, self.source:display().status
  if not (usage and self.panel) then
    return nil
  elseif self.source.is_doubted then
    return status
  elseif not vim.deep_equal(moment_of(usage), self.counted_at) then
    return (usage.status == "stale" and status or "not current") .. "; recounting…"
  end
end

---Whether the panel on screen answers an earlier moment, or another question.
---@return boolean
function Feed:is_behind()
  return self:doubt() ~= nil or not vim.deep_equal(self.query, self.answered)
end

---What to show while there is no panel.
---@return string
function Feed:message()
  return self.source.usage and (self.failure or "Counting…") or self.source:display().tooltip
end

---Change one field of the query.
---@param key "request"|"by"|"filter"|"more"|"chartWidth"
---@param value any
function Feed:set(key, value)
  self.query[key] = value
  self:give_up()
  self:fetch()
  self.on_change()
end

---Show another request: by its number or its name, or with nil the latest.
---@param request integer|"first"|"next"|nil
function Feed:choose(request)
  self.query.number = type(request) == "number" and request or nil
  self:set("request", type(request) == "string" and request or nil)
end

function Feed:close()
  self:give_up()
  self.source:close()
end

---@package
function Feed:update()
  local usage = self.source.usage
  local subject, session = usage and subject_of(usage), pinned(self.source.session, usage)
  if session ~= self.source.session then
    self.source.session = session
    self.source:renew()
  end
  if subject ~= self.subject then
    self:give_up()
    self.subject, self.failure = subject, nil
  end
  self.panel = usage and self.panel
  self:fetch()
  self.on_change()
end

---@private
function Feed:give_up()
  if self.cancel then
    self.cancel()
  end
  self.cancel = nil
end

---@private
function Feed:fetch()
  self.outdated = self.cancel ~= nil
  if self.outdated or not self.subject then
    return
  end
  local query, moment = vim.deepcopy(self.query), moment_of(self.source.usage)
  local params = { session = self.source.session, withTitle = config.options.titles }
  params = vim.tbl_extend("error", query, params)
  self.cancel = server.request("context/panel", params, function(failure, panel, kind)
    self:pause()
    if kind == "requestNotFound" and (query.request or query.number) then
      message.show("That request is not on this branch. Showing the latest.")
      return self:choose(nil)
    elseif not failure and subject_of(panel) ~= self.subject then
      -- Either may be the older of the two, so both are asked for again.
      return Subscription.renew_all()
    end
    self.panel, self.failure = not failure and panel or nil, failure
    self.answered, self.counted_at = query, moment
    self.on_change()
  end)
end

---@private
function Feed:pause()
  local cancelled = false
  self.cancel = function()
    cancelled = true
  end
  vim.defer_fn(function()
    if not cancelled then
      self.cancel = nil
      if self.outdated then
        self:fetch()
      end
    end
  end, PAUSE_MS)
end

return Feed
