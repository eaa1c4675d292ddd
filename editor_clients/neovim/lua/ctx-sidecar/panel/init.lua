-- The breakdown panel: opening it, drawing it, and bringing it back as it was.
local Feed = require("ctx-sidecar.panel.feed")
local View = require("ctx-sidecar.panel.view")
local chart = require("ctx-sidecar.panel.chart")
local config = require("ctx-sidecar.config")
local keys = require("ctx-sidecar.panel.keys")
local render = require("ctx-sidecar.panel.render")
local watch = require("ctx-sidecar.watch")
local window = require("ctx-sidecar.panel.window")

-- A restored editor session has an empty window of this name where the split was.
local NAME = "ctx-sidecar://panel"
local HINTS = "⏎ open  K grouping  F filter  R request  S session  g? keys  q close"

local M = {}

---@class ctx_sidecar.PanelState
---@field session ctx_sidecar.SessionRef
---@field query ctx_sidecar.PanelParams
---@field view ctx_sidecar.ViewState
---@field has_focus boolean

local feed ---@type ctx_sidecar.Feed
local view ---@type ctx_sidecar.View
local set_aside ---@type { state: ctx_sidecar.PanelState?, folder: string }?

local function is_open()
  return view and view:is_open()
end

local function draw()
  if not is_open() then
    return
  end
  local width = vim.api.nvim_win_get_width(view.win)
  if feed.query.chartWidth ~= chart.most_bars(width) then
    return feed:set("chartWidth", chart.most_bars(width)) -- which draws again
  end
  view:show(render.panel(feed, width), feed.answered.filter, feed:message())
  local chosen = (feed.answered.request or feed.answered.number)
    and vim.tbl_get(feed.panel or {}, "columns", 1, "title")
  local is_counting = feed.panel and not feed.source.is_doubted and feed:is_behind()
  view:set_banner(is_counting and "Recounting…" or chosen or nil, feed.source:display().text)
  chart.caption(view)
end

local function listen()
  local group = vim.api.nvim_create_augroup("ctx-sidecar.panel", {})
  local function on(event, options, callback)
    options.group, options.callback = group, callback
    vim.api.nvim_create_autocmd(event, options)
  end
  on("User", { pattern = "CtxSidecarUpdate" }, draw)
  on("WinResized", {}, draw)
  on("CursorMoved", { buffer = view.buf }, function()
    chart.caption(view)
  end)
  on("BufWipeout", { buffer = view.buf }, function()
    feed:close()
    vim.api.nvim_del_augroup_by_id(group)
  end)
end

---@param state ctx_sidecar.PanelState?
local function create(state)
  local leftover = vim.fn.bufnr("^" .. NAME .. "$")
  local buf, win = window.open("Context", HINTS, config.options.position, vim.fn.win_findbuf(leftover)[1])
  if vim.api.nvim_buf_is_valid(leftover) then
    vim.api.nvim_buf_delete(leftover, { force = true })
  end
  vim.api.nvim_buf_set_name(buf, NAME)
  view, feed =
    View.new(buf, win, state and state.view), Feed.new(state and state.query or { by = "category" }, draw)
  keys.map(feed, view)
  -- In this order a user's FileType handler can change the keys, but cannot break the folds.
  vim.bo[buf].filetype = "ctx-sidecar"
  view:set_options()
  listen()
  if state then
    feed.source:follow(state.session)
  else
    feed:join_item()
  end
end

function M.open()
  if is_open() then
    return vim.api.nvim_set_current_win(view.win)
  end
  create(set_aside and set_aside.folder == watch.folder() and set_aside.state or nil)
  set_aside = nil
end

---Move the panel to the status item's session, as the user has asked.
function M.join_item()
  set_aside = nil
  if is_open() then
    feed:join_item()
  end
end

---Close a floating panel, which would hide a file. It next opens as it was.
function M.step_aside()
  if vim.api.nvim_win_get_config(view.win).relative ~= "" then
    set_aside = { state = M.state(), folder = watch.folder() }
    vim.api.nvim_win_close(view.win, true)
  end
end

---@return ctx_sidecar.PanelState? state Nil while the panel is closed.
function M.state()
  if is_open() then
    local has_focus = vim.api.nvim_get_current_win() == view.win
    return { session = feed.source.session, query = feed.query, view = view:state(), has_focus = has_focus }
  end
end

---@param state ctx_sidecar.PanelState
function M.restore(state)
  local focused = vim.api.nvim_get_current_win()
  if is_open() then
    vim.api.nvim_buf_delete(view.buf, { force = true })
  end
  create(state)
  if not state.has_focus and vim.api.nvim_win_is_valid(focused) then
    vim.api.nvim_set_current_win(focused)
  end
end

return M
