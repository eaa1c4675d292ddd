-- The panel's keys and clicks, and what they do.
local chart = require("ctx-sidecar.panel.chart")
local message = require("ctx-sidecar.message")
local requests = require("ctx-sidecar.panel.requests")
local server = require("ctx-sidecar.server")
local tree = require("ctx-sidecar.panel.tree")
local window = require("ctx-sidecar.panel.window")

local NEXT_GROUPING = { category = "kind", kind = "group", group = "category" }

local M = {}

---@alias ctx_sidecar.Action fun(feed: ctx_sidecar.Feed, view: ctx_sidecar.View)

---@param feed ctx_sidecar.Feed
---@param view ctx_sidecar.View
---@param line ctx_sidecar.Line
local function open_part(feed, view, line)
  local session = feed.source.session
  local params = { session = session, requestId = line.part.requestId, partId = line.part.partId }
  server.ask("context/partText", params, function(result)
    -- A reader who has gone elsewhere meanwhile keeps their focus.
    if vim.api.nvim_get_current_win() == view.win and feed.source.session == session then
      window.show_text(line.title, result.text)
    end
  end)
end

---@type ctx_sidecar.Action
local function activate(feed, view)
  local line = view:current_line()
  local bar = chart.bar_at_cursor(view)
  if bar then
    requests.open_bar(feed, bar)
  elseif line.fold then
    vim.cmd("normal! za")
  elseif line.row and line.row.hasMore then
    vim.cmd("normal! k") -- this row moves to the end of the new page, and the reader stays at its start
    feed:set("more", vim.list_extend({ line.row.id }, feed.query.more))
  elseif line.part then
    open_part(feed, view, line)
  elseif line.setup then
    require("ctx-sidecar.capture").offer(line.setup)
  elseif line.joins_item then
    require("ctx-sidecar.panel").join_item()
  end
end

---The chart and the offers take one click, and a row takes two.
---@param is_double boolean
---@return ctx_sidecar.Action
local function click(is_double)
  return function(feed, view)
    local mouse = vim.fn.getmousepos()
    local is_on_text = mouse.winid == view.win and mouse.line == vim.fn.line(".")
    if is_on_text and is_double == (view:current_line().title ~= nil) then
      activate(feed, view)
    end
  end
end

---@type ctx_sidecar.Action
local function open_file(_, view)
  local path = vim.tbl_get(view:current_line(), "row", "path")
  if not path then
    return message.show("This line came from no file.")
  elseif vim.fn.filereadable(path) == 0 then
    return message.warn(message.one_line(path) .. " cannot be read. <CR> shows what was sent.")
  end
  require("ctx-sidecar.panel").step_aside()
  window.edit(path)
end

---@type ctx_sidecar.Action
local function show_details(feed, view)
  local row = view:current_line().row
  local texts = row and tree.details(row) or {}
  for _, fact in ipairs(not row and feed.panel and feed.panel.facts or {}) do
    table.insert(texts, fact.label .. ": " .. fact.value)
  end
  window.hover(#texts > 0 and texts or { feed:message() })
end

---@type ctx_sidecar.Action
local function switch_grouping(feed)
  feed:set("by", NEXT_GROUPING[feed.query.by])
end

---@type ctx_sidecar.Action
local function ask_filter(feed)
  vim.ui.input({ prompt = "Find in the context: ", default = feed.query.filter }, function(text)
    if text then
      feed:set("filter", text:find("%S") and text or nil)
    end
  end)
end

---@param direction -1|1
---@return ctx_sidecar.Action
local function step(direction)
  return function(feed)
    requests.step(feed, direction)
  end
end

---@param name string
---@return ctx_sidecar.Action
local function command(name)
  return function()
    require("ctx-sidecar.commands").run(name)
  end
end

---@type [string, string, ctx_sidecar.Action][]
local KEYS = {
  { "<CR>", "Open the fold, the text, the request or the action", activate },
  { "gf", "Open the file that the part came from", open_file },
  { "I", "Show the row's details, or the session's ids", show_details },
  { "K", "Switch between categories, kinds and groups", switch_grouping },
  { "F", "Filter the parts", ask_filter },
  { "R", "Pick a request, or show number [count]", requests.pick },
  { "[[", "Earlier request", step(-1) },
  { "]]", "Later request", step(1) },
  { "S", "Pick a session", command("session") },
  { "O", "Open the overview across sessions", command("overview") },
}

local function show_keys()
  local texts = vim.tbl_map(function(key)
    return ("%-5s%s"):format(key[1], key[2])
  end, KEYS)
  window.hover(vim.list_extend(texts, { "q    Close" }))
end

---@param feed ctx_sidecar.Feed
---@param view ctx_sidecar.View
function M.map(feed, view)
  ---@type [string, string, ctx_sidecar.Action][]
  local unlisted = {
    { "g?", "List the keys", show_keys },
    { "<LeftRelease>", "Open the request or the action", click(false) },
    { "<2-LeftMouse>", "Open the fold or the text", click(true) },
  }
  for _, key in ipairs(vim.list_extend(unlisted, KEYS)) do
    vim.keymap.set("n", key[1], function()
      key[3](feed, view)
    end, { buffer = view.buf, desc = key[2], nowait = true })
  end
end

return M
