-- The optional notice that a session has crossed a threshold: once for each session and level.
local config = require("ctx-sidecar.config")
local fit = require("ctx-sidecar.panel.fit")
local message = require("ctx-sidecar.message")

local RANKS = { ok = 0, warning = 1, critical = 2 }

local M = {}

local seen = {} ---@type table<string, { rank: integer, told: table<integer, true> }> by session

---The level at which a session is first seen was not crossed, and gives no notice.
---@param usage ctx_sidecar.Usage?
function M.observe(usage)
  if not (usage and usage.identity) then
    return
  end
  local key = usage.identity.kernel .. " " .. usage.identity.sessionId
  local rank = RANKS[usage.display.level] or 0
  local session = seen[key] or { rank = rank, told = {} }
  if config.options.notify and rank > session.rank and not session.told[rank] then
    session.told[rank] = true
    -- A longer line would make Neovim wait for a key.
    message.warn(fit.cut(("%s: %s"):format(usage.display.level, usage.display.text), vim.v.echospace - 14))
  end
  seen[key], session.rank = session, rank
end

return M
