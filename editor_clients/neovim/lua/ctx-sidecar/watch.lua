-- The status item's subscription: to the working folder's session, or to the one chosen there.
local Subscription = require("ctx-sidecar.subscription")
local config = require("ctx-sidecar.config")
local server = require("ctx-sidecar.server")
local threshold = require("ctx-sidecar.threshold")

local M = {}

---@type table<string, ctx_sidecar.SessionRef> by folder
M.choices = {}

local folder ---@type string?
local item ---@type ctx_sidecar.Subscription

item = Subscription.new({}, function()
  threshold.observe(item.usage)
  vim.api.nvim_exec_autocmds("User", { pattern = "CtxSidecarUpdate", modeline = false })
  vim.cmd("redrawstatus! | redrawtabline")
end)

---Catch up with the working folder, and with the choice that was made there.
function M.sync()
  folder = config.options.folder()
  if not vim.deep_equal(item.session, M.session()) then
    item:follow(M.session())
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
        vim.schedule(M.sync)
      end
    end,
  })
  require("ctx-sidecar.highlights").define()
  item.session = M.session()
  Subscription.start_server()
end

---@return string
function M.folder()
  folder = folder or config.options.folder()
  return folder
end

---@return ctx_sidecar.SessionRef
function M.session()
  return M.choices[M.folder()] or { cwd = M.folder() }
end

---Watch this session for as long as the working folder is the present one.
---@param session ctx_sidecar.SessionRef
function M.choose(session)
  M.choices[M.folder()] = session
  item:follow(session)
end

---@return ctx_sidecar.Usage?
function M.usage()
  return item.usage
end

---@return ctx_sidecar.Display
function M.display()
  return item:display()
end

return M
