-- The breakdown panel: its window, its keys and what they do.
local Feed = require("ctx-sidecar.panel.feed")
local View = require("ctx-sidecar.panel.view")
local config = require("ctx-sidecar.config")
local message = require("ctx-sidecar.message")
local render = require("ctx-sidecar.panel.render")
local server = require("ctx-sidecar.server")
local window = require("ctx-sidecar.panel.window")

local NEXT_GROUPING = { category = "kind", kind = "group", group = "category" }
local HINTS = "⏎ open  K grouping  F filter  R request  S session  q close"

local M = {}

local feed ---@type ctx_sidecar.Feed
local view ---@type ctx_sidecar.View

local function draw()
  if not view:is_open() then
    return
  elseif feed.panel then
    local lines = render.panel(feed.panel, feed.query, vim.api.nvim_win_get_width(view.win))
    view:show(lines, feed.query.filter)
  else
    view:show_message(feed.message)
  end
end

---@param part ctx_sidecar.PartRef
---@param title string
local function open_part(part, title)
  local params = { session = feed:session(), requestId = part.requestId, partId = part.partId }
  local asked_from, subject = view, feed.subject
  server.ask("context/partText", params, function(result)
    if asked_from:is_open() and feed.subject == subject then
      window.show_text(title, result.text)
    end
  end)
end

local function activate()
  local line = view:current_line()
  if line and line.fold then
    vim.cmd("normal! za")
  elseif line and line.part then
    open_part(line.part, line.title)
  elseif line and line.setup then
    require("ctx-sidecar.capture").offer(line.setup)
  end
end

local function switch_grouping()
  feed:set("by", NEXT_GROUPING[feed.query.by])
end

local function ask_filter()
  vim.ui.input({ prompt = "Find in the context: ", default = feed.query.filter }, function(text)
    if text then
      feed:set("filter", text ~= "" and text or nil)
    end
  end)
end

local function requests()
  return vim.tbl_get(feed.panel or {}, "chart", "points") or {}
end

local function pick_request()
  local choices = {
    { text = "Latest request (live)" },
    { text = "First request", request = "first" },
    { text = "Next request (projected)", request = "next" },
  }
  for point in vim.iter(requests()):rev() do
    table.insert(choices, { text = point.text, request = { id = point.requestId } })
  end
  local function format_item(choice)
    return choice.text
  end
  vim.ui.select(choices, { prompt = "Request", format_item = format_item }, function(choice)
    if choice then
      feed:set("request", choice.request)
    end
  end)
end

---@param direction -1|1
local function step_request(direction)
  local points = requests()
  if #points == 0 then
    return message.show("No request to go to.")
  end
  local shown = vim.tbl_get(feed.query, "request", "id") or vim.tbl_get(feed.panel, "columns", 1, "requestId")
  local position = #points
  for index, point in ipairs(points) do
    position = point.requestId == shown and index or position
  end
  position = math.max(1, position + direction * vim.v.count1)
  feed:set("request", position < #points and { id = points[position].requestId } or nil)
end

---@param buf integer
local function map_keys(buf)
  local function map(key, desc, action, argument)
    vim.keymap.set("n", key, function()
      action(argument)
    end, { buffer = buf, desc = desc, nowait = true })
  end
  map("<CR>", "Open the fold, the part's text or the action", activate)
  map("K", "Switch between categories, kinds and groups", switch_grouping)
  map("F", "Filter the parts", ask_filter)
  map("R", "Pick a request", pick_request)
  map("[[", "Earlier request", step_request, -1)
  map("]]", "Later request", step_request, 1)
  map("S", "Pick a session", require("ctx-sidecar.picker").open)
end

function M.open()
  if view and view:is_open() then
    return vim.api.nvim_set_current_win(view.win)
  elseif feed then
    feed:close()
  end
  local buf, win = window.open("Context", HINTS, config.options.position)
  map_keys(buf)
  -- In this order a user's FileType handler can change the keys, but cannot break the folds.
  vim.bo[buf].filetype = "ctx-sidecar"
  view, feed = View.new(buf, win), Feed.new(draw)

  local group = vim.api.nvim_create_augroup("ctx-sidecar.panel", {})
  local function on(event, options, callback)
    vim.api.nvim_create_autocmd(
      event,
      vim.tbl_extend("error", options, { group = group, callback = callback })
    )
  end
  on("User", { pattern = "CtxSidecarUpdate" }, function()
    feed:update()
  end)
  on("WinResized", {}, draw)
  on("BufWipeout", { buffer = buf }, function()
    feed:close()
    vim.api.nvim_del_augroup_by_id(group)
  end)
  feed:update()
end

return M
