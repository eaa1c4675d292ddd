-- Holds one subscription, to the working folder's session or the one chosen there, and its latest usage.
local config = require("ctx-sidecar.config")
local executable = require("ctx-sidecar.executable")
local server = require("ctx-sidecar.server")

local M = {}

---Nil whenever there is no answer from the present server about the present session.
---@type ctx_sidecar.Usage?
M.usage = nil

local choices = {} ---@type table<string, ctx_sidecar.SessionRef> by folder
local folder ---@type string?
local subscription ---@type string?
local refusal ---@type string?
local attempt = 0

---@param usage ctx_sidecar.Usage?
---@param failure string?
local function publish(usage, failure)
  M.usage, refusal = usage, failure
  vim.api.nvim_exec_autocmds("User", { pattern = "CtxSidecarUpdate", modeline = false })
  vim.cmd("redrawstatus! | redrawtabline")
end

---@param id string?
local function unsubscribe(id)
  if id then
    server.request("context/unsubscribe", { subscriptionId = id }, function() end)
  end
end

---Ask for the usage afresh, keeping the present one on screen meanwhile.
function M.renew()
  attempt = attempt + 1
  if server.state ~= "running" then
    return
  end
  local own = attempt
  unsubscribe(subscription)
  subscription = nil
  server.request("context/subscribe", { session = M.session() }, function(failure, result)
    result = failure and {} or result
    if own ~= attempt then
      return unsubscribe(result.subscriptionId)
    end
    subscription = result.subscriptionId
    publish(result.usage, failure)
  end)
end

local function start_over()
  publish(nil)
  M.renew()
end

local function follow_folder()
  local previous = folder
  folder = config.options.folder()
  if folder ~= previous then
    start_over()
  end
end

---Start the server and follow the working folder. Later calls do nothing.
function M.start()
  if server.state ~= "stopped" then
    return
  end
  vim.api.nvim_create_autocmd({ "DirChanged", "BufEnter" }, {
    group = vim.api.nvim_create_augroup("ctx-sidecar.watch", {}),
    callback = function(event)
      -- A scratch buffer, such as the panel, says nothing about where the user works.
      if event.event == "DirChanged" or vim.bo[event.buf].buftype ~= "nofile" then
        vim.schedule(follow_folder)
      end
    end,
  })
  require("ctx-sidecar.highlights").define()
  server.start({
    on_state = function()
      subscription = nil
      start_over()
    end,
    on_change = function(change)
      if change.subscriptionId == subscription then
        publish(change.usage)
      end
    end,
  })
end

---@return string
function M.folder()
  folder = folder or config.options.folder()
  return folder
end

---@return ctx_sidecar.SessionRef
function M.session()
  return choices[M.folder()] or { cwd = M.folder() }
end

---Watch this session for as long as the working folder is the present one.
---@param session ctx_sidecar.SessionRef
function M.choose(session)
  choices[M.folder()] = session
  start_over()
end

---@return ctx_sidecar.Display
function M.display()
  if M.usage then
    return M.usage.display
  end
  local text, tooltip = "", "Waiting for the server…"
  if refusal then
    text, tooltip = "context: session unavailable", refusal
  elseif server.state == "restarting" then
    text, tooltip = "context: restarting", "The server stopped and is being restarted."
  elseif server.state == "missing" then
    text, tooltip = "context: no server", executable.advice()
  elseif server.state == "failed" then
    text, tooltip = "context: server failed", "See :CtxSidecar log, then try :CtxSidecar restart."
  end
  return { text = text, tooltip = tooltip, level = "ok" }
end

return M
