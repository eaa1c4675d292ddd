-- Lays out the table of parts. Where room is short, notes go first, then shares, and names last.
local fit = require("ctx-sidecar.panel.fit")
local layout = require("ctx-sidecar.panel.lines")

local FIGURE_WIDTH, SHARE_WIDTH, TITLED_WIDTH = 10, 5, 17
local LEAST_NAME, AMPLE_NAME, LEAST_NOTE = 26, 48, 16

local M = {}

---@alias ctx_sidecar.Widths { name: integer, figure: integer, share: integer, note: integer }

---@param width integer
---@param columns integer
---@return ctx_sidecar.Widths
local function widths_for(width, columns)
  local share = width - columns * (FIGURE_WIDTH + SHARE_WIDTH) > LEAST_NAME and SHARE_WIDTH or 0
  local cell = width - columns * TITLED_WIDTH > AMPLE_NAME and TITLED_WIDTH or FIGURE_WIDTH + share
  local room = width - columns * cell - 1
  local name = room - AMPLE_NAME < LEAST_NOTE and room or math.max(AMPLE_NAME, math.floor(room * 0.55))
  return { name = math.max(12, name), figure = cell - share, share = share, note = room - name - 2 }
end

---@param share number?
---@return string
local function percent(share)
  if not share then
    return ""
  end
  return share > 0 and share < 0.01 and "<1%" or ("%.0f%%"):format(share * 100)
end

---@param row ctx_sidecar.Row
---@param width integer
---@return string
local function name_of(row, width)
  local is_path = row.path or row.label:find("^%S*[/\\]%S*$")
  return fit.left(is_path and fit.keep_end(row.label, width) or row.label, width)
end

---@param rows ctx_sidecar.Row[]
---@param widths ctx_sidecar.Widths
local function add_rows(lines, rows, depth, widths)
  for _, row in ipairs(rows) do
    local sign = #row.children > 0 and "▾ " or row.hasMore and "+ " or "  "
    local marker = " " .. (widths.note > 0 and "  " or " "):rep(depth) .. sign
    local chunks = { { marker, layout.MUTED }, { name_of(row, widths.name - fit.width(marker)) } }
    for _, cell in ipairs(row.cells) do
      table.insert(chunks, { fit.right(cell and cell.text or "", widths.figure) })
      if widths.share > 0 then
        table.insert(chunks, { fit.right(percent(cell and cell.share or nil), widths.share), layout.MUTED })
      end
    end
    if widths.note > 0 then
      table.insert(chunks, { "  " .. fit.cut(row.note, widths.note), layout.MUTED })
    end
    local fields = { id = "row:" .. row.id, row = row, part = row.part, title = row.label }
    local line = layout.add(lines, chunks, fields)
    local number = #lines
    add_rows(lines, row.children, depth + 1, widths)
    line.fold = #lines > number and #lines - number or nil
  end
end

---@param lines ctx_sidecar.Line[]
---@param panel ctx_sidecar.Panel
---@param by ctx_sidecar.Grouping
---@param width integer
function M.add(lines, panel, by, width)
  local widths = widths_for(width, #panel.columns)
  local header, cell = fit.left(" By " .. by, widths.name), widths.figure + widths.share
  for _, column in ipairs(panel.columns) do
    header = header .. fit.right(fit.cut(column.title, cell - 1), cell)
  end
  layout.gap(lines)
  layout.add(lines, { { header, layout.HEADING } }, { id = "header" })
  add_rows(lines, panel.rows, 0, widths)
  if panel.counted and panel.counted ~= "" then
    layout.add(lines, { { " " .. panel.counted, layout.MUTED } }, { id = "counted" })
  end
end

---All that is known of a row, of which its line shows only what fits.
---@param row ctx_sidecar.Row
---@return string[]
function M.details(row)
  local texts = { row.label, row.note, row.path or "" }
  for _, cell in ipairs(row.cells) do
    if cell and cell.tokens then
      table.insert(texts, ("%s tokens (%s)"):format(cell.text, cell.method))
    end
  end
  return vim.tbl_filter(function(text)
    return text ~= ""
  end, texts)
end

return M
