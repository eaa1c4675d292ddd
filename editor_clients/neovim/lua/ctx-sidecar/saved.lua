-- Carries the chosen sessions and the open panel through :mksession.
local panel = require("ctx-sidecar.panel")
local watch = require("ctx-sidecar.watch")

local M = {}

---Add a line to the session file that has just been written.
function M.save()
  local state = { choices = watch.choices, panel = panel.state() }
  if state.panel or next(state.choices) then
    -- In base64, no name or filter can be read as code. Without the plugin the line does nothing.
    local data = vim.base64.encode(vim.json.encode(state))
    local line = ("silent! lua require('ctx-sidecar.saved').restore('%s')"):format(data)
    vim.fn.writefile({ line }, vim.v.this_session, "a")
  end
end

---@param data string
function M.restore(data)
  local state = vim.json.decode(vim.base64.decode(data))
  -- Later, when the screen has its size and the user's options are set.
  vim.schedule(function()
    watch.choices = vim.tbl_extend("force", watch.choices, state.choices)
    watch.start()
    watch.sync()
    if state.panel then
      panel.restore(state.panel)
    end
  end)
end

return M
