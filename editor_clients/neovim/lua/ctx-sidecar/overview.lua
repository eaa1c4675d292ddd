-- The overview across sessions, as the server words it.
local message = require("ctx-sidecar.message")
local server = require("ctx-sidecar.server")
local watch = require("ctx-sidecar.watch")
local window = require("ctx-sidecar.panel.window")

local M = {}

---@param words string[] "all" for the whole machine, and a period such as "7d".
function M.open(words)
  local params = { cwd = watch.folder(), width = math.max(20, window.float_width() - 1) }
  for _, word in ipairs(words) do
    if word == "all" then
      params.cwd = nil
    else
      params.since = word
    end
  end
  server.when_running(function()
    -- The window opens now, since the answer can take so long that it would interrupt something else.
    local buf = window.show_text("Overview", "Reading the sessions…")
    local cancel = server.request("context/overviewText", params, function(failure, result)
      window.fill(buf, failure and { failure } or vim.tbl_map(message.one_line, result.lines))
    end)
    vim.api.nvim_create_autocmd("BufWipeout", { buffer = buf, callback = cancel })
  end)
end

return M
