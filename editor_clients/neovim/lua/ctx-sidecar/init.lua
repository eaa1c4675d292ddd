-- The public interface. See :help ctx-sidecar-api.
local M = {}

---Apply the options and start the server. It may be called again with other options.
---@param options? ctx_sidecar.Options
function M.setup(options)
  local config = require("ctx-sidecar.config")
  local server = require("ctx-sidecar.server")
  local old = config.options
  config.set(options or {})
  if server.state == "stopped" then
    require("ctx-sidecar.watch").start()
  elseif vim.deep_equal(old.cmd, config.options.cmd) then
    server.send_settings()
    if old.titles ~= config.options.titles then
      require("ctx-sidecar.subscription").renew_all()
    end
  else
    server.restart()
  end
end

---What the status item shows now. It never waits.
---@return ctx_sidecar.Display
function M.status()
  local watch = require("ctx-sidecar.watch")
  watch.start()
  return watch.display()
end

---The item's text with `%` escaped, for lualine and its like.
---@return string
function M.text()
  local display = M.status()
  local text = display.text
  -- A status line is cut from the left, so in a narrow one the title would push the figure out.
  if display.title and vim.api.nvim_strwidth(text) > vim.o.columns * 2 / 3 then
    text = text:gsub(" · .*", "")
  end
  return (text:gsub("%%", "%%%%"))
end

---The highlight group for the item's level, or nil while all is well.
---@return string?
function M.highlight()
  return ({ warning = "CtxSidecarWarning", critical = "CtxSidecarCritical" })[M.status().level]
end

---The item in its level's colour, for a `%{%...%}` in 'statusline'.
---@return string
function M.statusline()
  local group = M.highlight()
  return group and ("%%#%s#%s%%*"):format(group, M.text()) or M.text()
end

return M
