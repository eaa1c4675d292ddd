-- The session picker: follow the folder, follow one kernel in it, or pin a session.
local message = require("ctx-sidecar.message")
local server = require("ctx-sidecar.server")
local watch = require("ctx-sidecar.watch")

local M = {}

---@param session ctx_sidecar.SessionSummary
---@return string
local function describe(session)
  local updated = session.updatedAt:sub(1, 16):gsub("T", " ")
  local name = vim.fn.strcharpart(session.title or session.id, 0, 50)
  return ("Pin %s: %s (%s, %s UTC)"):format(session.kernel, name, session.model or "no model", updated)
end

---@param folder string
---@param sessions ctx_sidecar.SessionSummary[]
---@return { label: string, session: ctx_sidecar.SessionRef }[]
local function choices(folder, sessions)
  local follows, pins, seen = { { label = "Follow this folder", session = { cwd = folder } } }, {}, {}
  for _, session in ipairs(sessions) do
    local kernel = session.kernel
    if not seen[kernel] then
      seen[kernel] = true
      local label = ("Follow %s in this folder"):format(kernel)
      table.insert(follows, { label = label, session = { kernel = kernel, cwd = folder } })
    end
    local ref = { kernel = kernel, id = session.id, path = session.path }
    table.insert(pins, { label = describe(session), session = ref })
  end
  return vim.list_extend(follows, pins)
end

function M.open()
  local folder = watch.folder()
  server.ask("context/sessions", { cwd = folder }, function(page)
    vim.ui.select(choices(folder, page.sessions), {
      prompt = "Agent session",
      format_item = function(choice)
        local mark = vim.deep_equal(choice.session, watch.session()) and " (current)" or ""
        return message.one_line(choice.label) .. mark
      end,
    }, function(choice)
      if choice and folder == watch.folder() then
        watch.choose(choice.session)
      end
    end)
  end)
end

return M
