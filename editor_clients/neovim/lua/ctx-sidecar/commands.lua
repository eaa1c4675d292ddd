-- The subcommands of :CtxSidecar.
local message = require("ctx-sidecar.message")
local watch = require("ctx-sidecar.watch")

local M = {}

---@type table<string, fun()>
local subcommands = {
  panel = function()
    require("ctx-sidecar.panel").open()
  end,
  session = function()
    require("ctx-sidecar.picker").open()
  end,
  status = function()
    message.show(watch.display().tooltip)
  end,
  restart = function()
    require("ctx-sidecar.server").restart()
  end,
  log = function()
    vim.cmd.split({ vim.fn.fnameescape(vim.lsp.log.get_filename()) })
    vim.cmd("$")
  end,
}

---@param name string
function M.run(name)
  name = vim.trim(name)
  local subcommand = subcommands[name == "" and "panel" or name]
  if not subcommand then
    return message.warn(("No subcommand %q. Try %s."):format(name, table.concat(M.complete(""), ", ")))
  end
  watch.start()
  subcommand()
end

---@param lead string
---@return string[]
function M.complete(lead)
  local names = vim.tbl_filter(function(name)
    return vim.startswith(name, lead)
  end, vim.tbl_keys(subcommands))
  table.sort(names)
  return names
end

return M
