-- Runs `ctx-sidecar setup` for a kernel, once the user has seen what it would change.
local message = require("ctx-sidecar.message")
local server = require("ctx-sidecar.server")

local M = {}

local latest_offer = 0

---@param kernel string
function M.offer(kernel)
  latest_offer = latest_offer + 1
  local own = latest_offer
  server.ask("context/setup", { kernel = kernel, dryRun = true }, function(plan)
    if own ~= latest_offer then
      return -- a double click asks once
    elseif #plan.changes == 0 then
      return message.show(("Capture is already set up for %s."):format(kernel))
    end
    local question = { ("Set up capture for %s? This changes:"):format(kernel) }
    for _, change in ipairs(plan.changes) do
      table.insert(question, message.one_line(("  %s: %s"):format(change.path, change.summary)))
    end
    local answer = vim.fn.confirm(table.concat(question, "\n"), "&Yes\n&No", 2)
    vim.cmd.redraw()
    if answer ~= 1 then
      return message.show("Nothing was changed.")
    end
    server.ask("context/setup", { kernel = kernel }, function()
      message.show(("Capture is set up. Restart %s to use it."):format(kernel))
    end)
  end)
end

---Ask for which of the kernels that have something to set up.
function M.pick()
  server.when_running(function()
    vim.ui.select(server.setup_kernels, { prompt = "Set up capture for" }, function(kernel)
      if kernel then
        M.offer(kernel)
      end
    end)
  end)
end

return M
