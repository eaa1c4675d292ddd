local executable = require("ctx-sidecar.executable")
local heartbeat = require("ctx-sidecar.heartbeat")
local server = require("ctx-sidecar.server")
local watch = require("ctx-sidecar.watch")

local M = {}

function M.check()
  vim.health.start("ctx-sidecar")
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.health.error("Neovim 0.11 or newer is needed.")
  end
  local cmd = executable.find()
  if not cmd then
    return vim.health.error(executable.advice())
  end
  vim.health.ok("Server: " .. table.concat(cmd, " "))

  local usage = watch.usage()
  if server.state == "stopped" then
    return vim.health.info("Not started yet: setup(), the status item or :CtxSidecar starts it.")
  elseif not usage or heartbeat.is_silent then
    return vim.health.warn(watch.display().tooltip)
  end
  vim.health.ok("Running, for " .. watch.folder())
  local report = usage.identity and vim.health.ok or vim.health.warn
  report(watch.display().tooltip)
end

return M
