-- The session picker: follow the folder, follow one kernel in it, or pin a session.
local fit = require("ctx-sidecar.panel.fit")
local message = require("ctx-sidecar.message")
local server = require("ctx-sidecar.server")
local watch = require("ctx-sidecar.watch")

local M = {}

---@param stamp string ISO 8601, in UTC.
---@return string
local function age(stamp)
  local year, month, day, hour, min, sec = stamp:match("(%d+)-(%d+)-(%d+)T(%d+):(%d+):(%d+)")
  local now = os.date("!*t") --[[@as osdateparam]]
  local past = { year = year, month = month, day = day, hour = hour, min = min, sec = sec, isdst = false }
  local minutes = math.max(0, os.difftime(os.time(now), os.time(past))) / 60
  if minutes < 60 then
    return ("%d min ago"):format(minutes)
  end
  return minutes < 48 * 60 and ("%d h ago"):format(minutes / 60) or ("%d days ago"):format(minutes / 1440)
end

---@param session ctx_sidecar.SessionSummary
---@return string
local function describe(session)
  local head = ("%sPin %s%s: "):format(
    ("  "):rep(session.depth),
    session.kernel,
    session.parentId and " subagent" or ""
  )
  local tail = (" · %s · %s"):format(session.figure, age(session.updatedAt))
  local room = math.max(24, vim.o.columns - fit.width(head .. tail) - 16)
  return head .. fit.cut(message.one_line(session.title or session.id), room) .. tail
end

---@param folder string
---@param sessions ctx_sidecar.SessionSummary[]
---@return { label: string, session: ctx_sidecar.SessionRef? }[]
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

---@param cursor? string Where the page of sessions starts.
function M.open(cursor)
  local folder = watch.folder()
  -- A page fits the screen, so that the built-in picker needs no pager.
  local params = { cwd = folder, cursor = cursor, limit = math.max(10, vim.o.lines - 12) }
  server.ask("context/sessions", params, function(page)
    local items = choices(folder, page.sessions)
    if page.cursor then
      table.insert(items, { label = "Older sessions…" })
    end
    vim.ui.select(items, {
      prompt = "Agent session",
      format_item = function(choice)
        local mark = vim.deep_equal(choice.session, watch.session()) and " (chosen)" or ""
        return message.one_line(choice.label) .. mark
      end,
    }, function(choice)
      if not choice or folder ~= watch.folder() then
        return
      elseif not choice.session then
        return M.open(page.cursor)
      end
      watch.choose(choice.session)
      require("ctx-sidecar.panel").join_item()
    end)
  end)
end

return M
