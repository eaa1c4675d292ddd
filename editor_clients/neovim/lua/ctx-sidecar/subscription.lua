-- The latest usage of one session, kept up through the server's hangs and restarts.
local config = require("ctx-sidecar.config")
local executable = require("ctx-sidecar.executable")
local heartbeat = require("ctx-sidecar.heartbeat")
local server = require("ctx-sidecar.server")

local SILENCE = "The server does not answer. If that lasts, try :CtxSidecar restart."

---@class ctx_sidecar.Subscription
---@field session ctx_sidecar.SessionRef
---@field usage? ctx_sidecar.Usage Nil unless it is from the present server, about the present session.
---@field is_doubted? boolean The server has been silent since `usage` came.
---@field private refusal? string
---@field package id? string
---@field private attempt integer Tells the latest request to subscribe from older ones.
---@field private on_update fun()
local Subscription = {}
Subscription.__index = Subscription

local live = {} ---@type table<ctx_sidecar.Subscription, true>

---@return ctx_sidecar.Subscription[]
local function all()
  return vim.tbl_keys(live)
end

---@param id string?
local function unsubscribe(id)
  if id then
    server.request("context/unsubscribe", { subscriptionId = id }, function() end)
  end
end

---It asks for nothing until `follow` or the server's start.
---@param session ctx_sidecar.SessionRef
---@param on_update fun()
---@return ctx_sidecar.Subscription
function Subscription.new(session, on_update)
  local self = setmetatable({ session = session, on_update = on_update, attempt = 0 }, Subscription)
  live[self] = true
  return self
end

---Forget the usage, and ask for that of `session`.
---@param session ctx_sidecar.SessionRef
function Subscription:follow(session)
  self.session = session
  self:renew()
  self:publish(nil)
end

---Ask for the usage afresh, keeping the present one on screen meanwhile.
function Subscription:renew()
  self:release()
  if server.state ~= "running" then
    return
  end
  local own = self.attempt
  local params = { session = self.session, withTitle = config.options.titles }
  server.request("context/subscribe", params, function(failure, result)
    result = failure and {} or result
    if own ~= self.attempt then
      return unsubscribe(result.subscriptionId)
    end
    self.id = result.subscriptionId
    self:publish(result.usage, failure)
  end)
end

function Subscription:close()
  self:release()
  live[self] = nil
end

---@return ctx_sidecar.Display
function Subscription:display()
  if self.usage and self.is_doubted then
    local last = self.usage.display
    local doubt = { text = "not current: " .. last.text, tooltip = SILENCE }
    return vim.tbl_extend("force", last, doubt, { status = "not current: the server does not answer" })
  elseif self.usage then
    return self.usage.display
  end
  local text, tooltip = "", "Waiting for the server…"
  if self.refusal then
    text, tooltip = "context: session unavailable", self.refusal
  elseif heartbeat.is_silent then
    text, tooltip = "context: no answer", SILENCE
  elseif server.state == "restarting" then
    text, tooltip = "context: restarting", "The server stopped and is being restarted."
  elseif server.state == "missing" then
    text, tooltip = "context: no server", executable.advice()
  elseif server.state == "failed" then
    text, tooltip = "context: server failed", "See :CtxSidecar log, then try :CtxSidecar restart."
  end
  return { text = text, tooltip = tooltip, level = "ok" }
end

---@package
function Subscription:release()
  unsubscribe(self.id)
  self.id, self.attempt = nil, self.attempt + 1
end

---@package
---@param usage ctx_sidecar.Usage?
---@param refusal string?
function Subscription:publish(usage, refusal)
  self.usage, self.refusal, self.is_doubted = usage, refusal, heartbeat.is_silent
  self.on_update()
end

function Subscription.renew_all()
  for _, each in ipairs(all()) do
    each:renew()
  end
end

local function on_pulse()
  if not heartbeat.is_silent then
    -- The doubt lasts until a new figure has come: the server may not have seen the latest turn yet.
    return Subscription.renew_all()
  end
  for _, each in ipairs(all()) do
    each:publish(each.usage)
  end
end

function Subscription.start_server()
  server.start({
    on_state = function()
      heartbeat.reset(on_pulse)
      for _, each in ipairs(all()) do
        each.id = nil -- it ended with its server
        each:follow(each.session)
      end
    end,
    on_change = function(change)
      for _, each in ipairs(all()) do
        if each.id == change.subscriptionId then
          each:publish(change.usage)
        end
      end
    end,
  })
end

return Subscription
