-- The subcommands of :CtxSidecar.
local message = require("ctx-sidecar.message")
local watch = require("ctx-sidecar.watch")

local M = {}

---@type table<string, fun(words: string[])>
local subcommands = {
  panel = function()
    require("ctx-sidecar.panel").open()
  end,
  session = function()
    require("ctx-sidecar.picker").open()
  end,
  overview = function(words)
    require("ctx-sidecar.overview").open(words)
  end,
  setup = function(words)
    local capture = require("ctx-sidecar.capture")
    local kernel = words[1] or vim.tbl_get(watch.usage() or {}, "setup", "kernel")
    if kernel then
      return capture.offer(kernel)
    end
    capture.pick()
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

---@param arguments string
function M.run(arguments)
  local words = vim.split(arguments, "%s+", { trimempty = true })
  local name = table.remove(words, 1) or "panel"
  local subcommand = subcommands[name]
  if not subcommand then
    return message.warn(("No subcommand %q. Try %s."):format(name, table.concat(M.complete(""), ", ")))
  end
  watch.start()
  subcommand(words)
end

---@param lead string
---@param subcommand? string The one whose argument is being typed.
---@return string[]
function M.complete(lead, subcommand)
  local arguments = { overview = { "all", "7d" }, setup = require("ctx-sidecar.server").setup_kernels }
  local names = vim.tbl_filter(function(name)
    return vim.startswith(name, lead)
  end, subcommand and (arguments[subcommand] or {}) or vim.tbl_keys(subcommands))
  table.sort(names)
  return names
end

return M
