-- Keeps the panel's data in step with the status item: one request at a time, and no late answers.
local server = require("ctx-sidecar.server")
local watch = require("ctx-sidecar.watch")

-- A tool loop changes the usage several times a second.
local PAUSE_MS = 300

---@class ctx_sidecar.Feed
---@field panel? ctx_sidecar.Panel
---@field message string What to show while there is no panel.
---@field query ctx_sidecar.PanelParams
---@field subject? string Whose context the status item shows.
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

---@param on_change fun()
---@return ctx_sidecar.Feed
function Feed.new(on_change)
  return setmetatable({ query = { by = "category" }, message = "", on_change = on_change }, Feed)
end

---Catch up with the status item.
function Feed:update()
  local subject = watch.usage and subject_of(watch.usage)
  if subject ~= self.subject or not subject then
    self:close()
    self.subject, self.panel, self.query.request = subject, nil, nil
    self.message = subject and "Counting…" or watch.display().tooltip
    self.on_change()
  end
  self:fetch()
end

---Change one field of the query.
---@param key "request"|"by"|"filter"
---@param value any
function Feed:set(key, value)
  self.query[key] = value
  self:close()
  self:fetch()
end

---The session on screen, even if its folder has just moved on to another.
---@return ctx_sidecar.SessionRef
function Feed:session()
  local who = assert(self.panel and self.panel.identity)
  return vim.tbl_extend("keep", watch.session(), { kernel = who.kernel, id = who.sessionId })
end

---Give up whatever is under way.
function Feed:close()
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
  local params = vim.tbl_extend("error", self.query, { session = watch.session() })
  self.cancel = server.request("context/panel", params, function(failure, panel)
    self:pause()
    if not failure and subject_of(panel) ~= self.subject then
      -- Either may be the older of the two, so both are asked for again.
      return watch.renew()
    end
    self.panel, self.message = not failure and panel or nil, failure or ""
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
