-- Lays out each request's stacked bar, and the key to the bars.
local fit = require("ctx-sidecar.panel.fit")
local highlights = require("ctx-sidecar.highlights")
local layout = require("ctx-sidecar.panel.lines")

local GLYPHS = { free = "░", unattributed = "▒" }
-- With no known limit, the request takes this much of the bar, and the rest is left open.
local OPEN_SHARE = 0.5

local M = {}

---@param share number
---@param width integer
---@return integer
local function cells(share, width)
  return math.min(width, math.floor(share * width + 0.5))
end

---@param column ctx_sidecar.Column
---@param width integer
local function bar(column, width)
  local span = column.limitNote and cells(OPEN_SHARE, width) or width
  local chunks, share, drawn = { { " " } }, 0, 0
  for _, segment in ipairs(column.bar) do
    share = share + segment.share
    local stop = cells(share, span)
    local text = (GLYPHS[segment.id] or "█"):rep(stop - drawn)
    table.insert(chunks, { text, highlights.of_segment(segment.id) })
    drawn = stop
  end
  if column.limitNote then
    table.insert(chunks, { ("╌"):rep(width - drawn - 2) .. " ?", layout.MUTED })
  end
  return chunks
end

---An arrow under the limit, with its words on the side that has room.
---@param limit ctx_sidecar.BarLimit
---@param width integer
---@return string
local function limit_mark(limit, width)
  local place = math.max(1, cells(limit.share, width))
  if place > width / 2 then
    return " " .. fit.right(fit.cut(limit.text, place - 2) .. " ▲", place)
  end
  return (" "):rep(place) .. "▲ " .. fit.cut(limit.text, width - place - 1)
end

---A label in a key, which wraps only between its entries.
---@param label string
---@return [string, string?]
function M.legend_label(label)
  return { (" " .. label):gsub(" ", "\u{a0}") .. " ", layout.MUTED }
end

---@param entries { id: string, label: string }[]
---@return [string, string?][]
function M.legend(entries)
  local chunks, seen = { { " " } }, {}
  for _, entry in ipairs(entries) do
    if not seen[entry.id] then
      seen[entry.id] = true
      table.insert(chunks, { GLYPHS[entry.id] or "■", highlights.of_segment(entry.id) })
      table.insert(chunks, M.legend_label(entry.label))
    end
  end
  return chunks
end

---@param lines ctx_sidecar.Line[]
---@param columns ctx_sidecar.Column[]
---@param width integer
function M.add(lines, columns, width)
  local segments = {}
  for index, column in ipairs(columns) do
    layout.gap(lines)
    local title = { { " " .. column.title, layout.HEADING }, { "  " .. column.summary } }
    layout.add(lines, title, { id = "column:" .. index })
    layout.add(lines, bar(column, width - 2))
    if column.limit then
      layout.add(lines, { { limit_mark(column.limit, width - 2) } })
    end
    vim.list_extend(segments, column.bar)
  end
  if #columns > 0 then
    layout.add(lines, M.legend(segments), { id = "legend" })
    if columns[1].limitNote then
      layout.add(lines, { { " ?  ", layout.WARNING }, { columns[1].limitNote } }, { id = "limit" })
    end
  end
end

return M
