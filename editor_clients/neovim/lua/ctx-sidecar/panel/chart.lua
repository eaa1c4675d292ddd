-- Lays out the timeline as stacked bars, and finds the bar under the cursor.
local bar_layout = require("ctx-sidecar.panel.bar")
local fit = require("ctx-sidecar.panel.fit")
local highlights = require("ctx-sidecar.highlights")
local layout = require("ctx-sidecar.panel.lines")

local HEIGHT, GUTTER, WIDEST_BAR = 10, 7, 4
local EIGHTHS = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }
local MARKS = {
  compaction = { "C", "compaction" },
  modelChange = { "M", "model change" },
  cacheBreak = { "!", "cache break" },
  untracedFall = { "?", "untraced fall" },
}

local namespace = vim.api.nvim_create_namespace("ctx-sidecar.caption")

local M = {}

---@class ctx_sidecar.Plot
---@field bars ctx_sidecar.ChartBar[]
---@field step integer The columns from one bar to the next.
---@field caption_line integer

---@param width integer The window's.
---@return integer
function M.most_bars(width)
  return math.max(1, width - GUTTER - 1)
end

---@param tokens integer
---@return string
local function short(tokens)
  if tokens >= 999500 then
    return ("%.2gM"):format(tokens / 1e6)
  elseif tokens >= 9950 then
    return ("%.0fk"):format(tokens / 1000)
  end
  return tokens >= 1000 and ("%.2gk"):format(tokens / 1000) or tostring(tokens)
end

---The group of the layer that holds most of a bar between two heights, in tokens.
---@param bar ctx_sidecar.ChartBar
---@param layers ctx_sidecar.ChartLayer[]
---@return string
local function colour(bar, layers, low, high)
  local group, most, base = "CtxSidecarPlot", 0, 0
  for index, tokens in ipairs(bar.stack or {}) do
    local held = math.min(high, base + tokens) - math.max(low, base)
    if held > most then
      group, most = highlights.of_segment(layers[index].id), held
    end
    base = base + tokens
  end
  return group
end

---@param chart ctx_sidecar.Chart
---@param level integer From 1 at the bottom.
---@param step integer
local function row(chart, level, step)
  local unit = math.max(1, chart.height) / HEIGHT
  local label = level % (HEIGHT / 2) == 0 and short(math.floor(level * unit)) .. " ┤" or "│"
  local chunks = { { fit.right(label, GUTTER), layout.MUTED } }
  for _, bar in ipairs(chart.bars) do
    local eighths = math.max(1, math.floor(8 * bar.input / unit + 0.5)) - 8 * (level - 1)
    local glyph = EIGHTHS[math.min(8, eighths)] or " "
    local text = step > 2 and glyph:rep(step - 1) .. " " or glyph:rep(step)
    table.insert(chunks, { text, colour(bar, chart.layers, (level - 1) * unit, level * unit) })
  end
  return chunks
end

---The line under the bars, with their marks and an arrow at the request that is shown.
---@param plot ctx_sidecar.Plot
---@param shown integer?
local function axis(plot, shown)
  local chunks = { { fit.right("0 └", GUTTER), layout.MUTED } }
  for _, bar in ipairs(plot.bars) do
    local mark = { "─", layout.MUTED }
    if shown and bar.first <= shown and shown <= bar.last then
      mark = { "▲", layout.HEADING }
    elseif MARKS[bar.mark] then
      mark = { MARKS[bar.mark][1], layout.WARNING }
    end
    vim.list_extend(chunks, { mark, { ("─"):rep(plot.step - 1), layout.MUTED } })
  end
  return chunks
end

---The key to the colours and marks that the chart has.
---@param chart ctx_sidecar.Chart
local function legend(chart)
  local function has(predicate)
    return vim.iter(chart.bars):any(predicate)
  end
  local entries = {}
  for index, layer in ipairs(chart.layers) do
    local is_drawn = has(function(bar)
      return bar.stack and bar.stack[index] > 0
    end)
    entries[#entries + 1] = is_drawn and layer or nil
  end
  local is_partial = has(function(bar)
    return not bar.stack
  end)
  entries[#entries + 1] = is_partial and { id = "plot", label = "Parts unknown" } or nil
  local chunks = bar_layout.legend(entries)
  for name, mark in vim.spairs(MARKS) do
    local is_marked = has(function(bar)
      return bar.mark == name
    end)
    if is_marked then
      vim.list_extend(chunks, { { mark[1], layout.WARNING }, bar_layout.legend_label(mark[2]) })
    end
  end
  return chunks
end

---@param lines ctx_sidecar.Line[]
---@param panel ctx_sidecar.Panel
---@param width integer
function M.add(lines, panel, width)
  local chart = assert(panel.chart)
  layout.heading(lines, "Timeline")
  local bars = chart.bars or {}
  -- After a resize, bars that no longer fit are about to be replaced.
  local step = #bars > 0 and math.min(WIDEST_BAR, math.floor(M.most_bars(width) / #bars)) or 0
  local plot = { bars = bars, step = step, caption_line = #lines + HEIGHT + 3 }
  for level = HEIGHT, 1, -1 do
    layout.add(
      lines,
      step > 0 and row(chart, level, step) or { { "" } },
      { id = "plot:" .. level, plot = plot }
    )
  end
  if step > 0 then
    layout.add(lines, axis(plot, vim.tbl_get(panel.columns, 1, "number")), { id = "axis", plot = plot })
    local first, last = tostring(bars[1].first), #bars > 1 and " " .. bars[#bars].last or ""
    local numbers = (" "):rep(GUTTER) .. first .. fit.right(last, #bars * step - #first)
    layout.add(lines, { { numbers, layout.MUTED } }, { id = "numbers" })
    layout.add(lines, { { "" } }, { id = "caption" })
    layout.add(lines, legend(chart), { id = "layers" })
  end
  for index, text in ipairs(chart.summary) do
    layout.add(lines, { { " " .. text } }, { id = "summary:" .. index })
  end
end

---@param view ctx_sidecar.View
---@return ctx_sidecar.ChartBar?
function M.bar_at_cursor(view)
  local plot = view:current_line().plot
  if plot and plot.step > 0 then
    local column = vim.fn.virtcol(".", false, view.win) --[[@as integer]]
    return plot.bars[math.floor((column - GUTTER - 1) / plot.step) + 1]
  end
end

---Say under the chart which request the cursor is on.
---@param view ctx_sidecar.View
function M.caption(view)
  vim.api.nvim_buf_clear_namespace(view.buf, namespace, 0, -1)
  local bar = M.bar_at_cursor(view)
  if bar then
    local text = " " .. fit.cut(bar.text, vim.api.nvim_win_get_width(view.win) - 2)
    local mark = { virt_text = { { text } }, virt_text_pos = "overlay" }
    vim.api.nvim_buf_set_extmark(view.buf, namespace, view:current_line().plot.caption_line - 1, 0, mark)
  end
end

return M
