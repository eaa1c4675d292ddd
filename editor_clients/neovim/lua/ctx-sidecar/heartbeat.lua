-- Notices a server that is alive but does not answer, since its last figure may then be old.
local server = require("ctx-sidecar.server")

local INTERVAL_MS, PATIENCE_MS = 2000, 1800
-- If Neovim itself was busy or suspended, the answer is in the pipe and only needs time to be read.
local GRACE_MS = 200

local M = {}

M.is_silent = false

local step = 0

---Run `callback` after a delay, unless something else has happened by then.
local function after(delay_ms, callback)
  step = step + 1
  local own = step
  vim.defer_fn(function()
    if own == step then
      callback()
    end
  end, delay_ms)
end

---@param on_change fun()
local function ping(on_change)
  local function set_silent(is_silent)
    if is_silent ~= M.is_silent then
      M.is_silent = is_silent
      on_change()
    end
  end
  after(PATIENCE_MS, function()
    after(GRACE_MS, function()
      set_silent(true)
    end)
  end)
  -- An older server's refusal is an answer too.
  server.request("context/ping", vim.empty_dict(), function()
    after(INTERVAL_MS, function()
      ping(on_change)
    end)
    set_silent(false)
  end)
end

---Start afresh, now that the server is in another state.
---@param on_change fun() Called whenever `is_silent` has changed.
function M.reset(on_change)
  step, M.is_silent = step + 1, false
  if server.state == "running" then
    ping(on_change)
  end
end

return M
