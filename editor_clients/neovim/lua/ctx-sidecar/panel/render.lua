-- Lays the server's panel out as lines of highlighted chunks. It touches no buffer.
local fit = require("ctx-sidecar.panel.fit")
local highlights = require("ctx-sidecar.highlights")

local HEADING, MUTED = "CtxSidecarHeading", "CtxSidecarMuted"
local GLYPHS = { free = "░", unattributed = "▒" }
local CELL_WIDTH, METHOD_WIDTH, NOTE_WIDTH = 16, 12, 40

local M = {}

---@class ctx_sidecar.Line
---@field chunks [string, string?][] Text and highlight group.
---@field id? string The same from one panel to the next.
---@field fold? integer How many lines below belong to this one.
---@field part? ctx_sidecar.PartRef
---@field title? string The title for the part's text.
---@field setup? string The kernel for which this line offers `setup`.

---@param lines ctx_sidecar.Line[]
---@param chunks [string, string?][]
---@param fields? table
---@return ctx_sidecar.Line
local function add(lines, chunks, fields)
  local line = fields or {}
  line.chunks = chunks
  table.insert(lines, line)
  return line
end

local function gap(lines)
  add(lines, { { "" } })
end

local function heading(lines, title)
  gap(lines)
  add(lines, { { " " .. title, HEADING } }, { id = "heading:" .. title })
end

---@param segments ctx_sidecar.Segment[]
local function bar(segments, width)
  local chunks, share, drawn = { { " " } }, 0, 0
  for _, segment in ipairs(segments) do
    share = share + segment.share
    local stop = math.min(width, math.floor(share * width + 0.5))
    table.insert(
      chunks,
      { (GLYPHS[segment.id] or "█"):rep(stop - drawn), highlights.of_segment(segment.id) }
    )
    drawn = stop
  end
  return chunks
end

---@param columns ctx_sidecar.Column[]
local function legend(columns)
  local chunks, seen = { { " " } }, {}
  for _, column in ipairs(columns) do
    for _, segment in ipairs(column.bar) do
      if not seen[segment.id] then
        seen[segment.id] = true
        table.insert(chunks, { GLYPHS[segment.id] or "■", highlights.of_segment(segment.id) })
        table.insert(chunks, { "\u{a0}" .. segment.label .. " ", MUTED })
      end
    end
  end
  return chunks
end

---@param panel ctx_sidecar.Panel
local function overview(lines, panel, width)
  local label_width = vim.iter(panel.facts):fold(0, function(widest, fact)
    return math.max(widest, fit.width(fact.label))
  end)
  for _, fact in ipairs(panel.facts) do
    add(
      lines,
      { { " " .. fit.left(fact.label, label_width + 2), MUTED }, { fact.value } },
      { id = "fact:" .. fact.label }
    )
  end
  for index, column in ipairs(panel.columns) do
    gap(lines)
    add(lines, { { " " .. column.title, HEADING }, { "  " .. column.summary } }, { id = "column:" .. index })
    add(lines, bar(column.bar, width - 2))
  end
  if #panel.columns > 0 then
    add(lines, legend(panel.columns))
  end
  for index, text in ipairs(panel.lead or {}) do
    if index == 1 then
      heading(lines, "What fills it")
    end
    add(lines, { { "   " .. text } }, { id = "lead:" .. index })
  end
end

---@param cell ctx_sidecar.Cell|false
local function figure(cell)
  local share = ""
  if cell and cell.share then
    share = cell.share > 0 and cell.share < 0.01 and "<1%" or ("%.0f%%"):format(cell.share * 100)
  end
  return { fit.right(cell and cell.text or "", CELL_WIDTH - 5) }, { fit.right(share, 5), MUTED }
end

---How the row's figures were made, then its note.
---@param row ctx_sidecar.Row
local function details(row, width)
  local methods = {}
  for _, cell in ipairs(row.cells) do
    if cell and cell.method ~= cell.text and not vim.list_contains(methods, cell.method) then
      table.insert(methods, cell.method)
    end
  end
  local method = table.concat(methods, ", ")
  local note = width > METHOD_WIDTH + 6 and row.note or ""
  return fit.cut(
    note == "" and method or fit.left(method, math.max(METHOD_WIDTH, fit.width(method) + 2)) .. note,
    width
  )
end

---@param rows ctx_sidecar.Row[]
---@param widths { label: integer, details: integer }
local function tree(lines, rows, depth, widths)
  for _, row in ipairs(rows) do
    local marker = " " .. ("  "):rep(depth) .. (#row.children > 0 and "▾ " or "  ")
    local chunks = { { marker, MUTED }, { fit.left(row.label, widths.label - fit.width(marker)) } }
    for _, cell in ipairs(row.cells) do
      vim.list_extend(chunks, { figure(cell) })
    end
    table.insert(chunks, { "  " .. details(row, widths.details), MUTED })
    local line = add(lines, chunks, { id = "row:" .. row.id, part = row.part, title = row.label })
    local number = #lines
    tree(lines, row.children, depth + 1, widths)
    line.fold = #lines > number and #lines - number or nil
  end
end

---@param panel ctx_sidecar.Panel
---@param query ctx_sidecar.PanelParams
local function parts(lines, panel, query, width)
  if query.filter then
    heading(lines, "Filter: " .. vim.fn.strtrans(query.filter))
    for _, match in ipairs(panel.matches) do
      add(lines, { { "   " .. match } })
    end
  end
  if #panel.rows == 0 then
    return
  end
  local room = width - #panel.columns * CELL_WIDTH - 3
  local label_width =
    math.max(20, math.min(room - METHOD_WIDTH, math.max(34, room - METHOD_WIDTH - NOTE_WIDTH)))
  local header = fit.left(" By " .. query.by, label_width)
  for _, column in ipairs(panel.columns) do
    header = header .. fit.right(fit.shorten(column.title, CELL_WIDTH - 1), CELL_WIDTH)
  end
  gap(lines)
  add(lines, { { header, HEADING } }, { id = "header" })
  tree(lines, panel.rows, 0, { label = label_width, details = room - label_width })
end

---@param panel ctx_sidecar.Panel
local function notices(lines, panel)
  if #panel.notices > 0 then
    gap(lines)
  end
  local kernel
  for _, notice in ipairs(panel.notices) do
    add(lines, { { " !  ", "CtxSidecarWarning" }, { notice.text } }, { id = "notice:" .. notice.text })
    kernel = kernel or notice.setup
  end
  if kernel then
    add(lines, { { "    " }, { "Set up capture…", "CtxSidecarAction" } }, { id = "setup", setup = kernel })
  end
end

---@param panel ctx_sidecar.Panel
local function findings(lines, panel)
  if #panel.advice > 0 then
    heading(lines, "Findings")
  end
  for index, advice in ipairs(panel.advice) do
    local function fields(name)
      return { id = ("finding:%d:%s"):format(index, name), part = advice.part, title = advice.title }
    end
    add(lines, { { " •  ", "CtxSidecarWarning" }, { advice.title } }, fields("title"))
    add(lines, { { "    " .. advice.evidence, MUTED } }, fields("evidence"))
    add(lines, { { "    " .. advice.step } }, fields("step"))
  end
end

---@param chart ctx_sidecar.Chart
local function timeline(lines, chart)
  heading(lines, "Timeline")
  for index, text in ipairs(chart.plot) do
    add(lines, { { " " .. text, "CtxSidecarPlot" } }, { id = "plot:" .. index })
  end
  for index, text in ipairs(chart.summary) do
    add(lines, { { " " .. text } }, { id = "summary:" .. index })
  end
end

---@param panel ctx_sidecar.Panel
---@param query ctx_sidecar.PanelParams
---@param width integer
---@return ctx_sidecar.Line[]
function M.panel(panel, query, width)
  local lines = {}
  overview(lines, panel, width)
  parts(lines, panel, query, width)
  notices(lines, panel)
  findings(lines, panel)
  if panel.chart then
    timeline(lines, panel.chart)
  end
  return lines
end

return M
