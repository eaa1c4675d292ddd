-- The lines that the panel is laid out as, before they reach a buffer.
local M = {}

M.HEADING, M.MUTED = "CtxSidecarHeading", "CtxSidecarMuted"
M.WARNING, M.ACTION = "CtxSidecarWarning", "CtxSidecarAction"

---@class ctx_sidecar.Line
---@field chunks [string, string?][] Text and highlight group.
---@field id? string The same from one panel to the next.
---@field fold? integer How many lines below belong to this one.
---@field row? ctx_sidecar.Row
---@field part? ctx_sidecar.PartRef
---@field title? string The title for the part's text.
---@field setup? string The kernel for which this line offers `setup`.
---@field joins_item? boolean It offers to move to the status item's session.
---@field plot? ctx_sidecar.Plot On the lines of the chart.

---@param lines ctx_sidecar.Line[]
---@param chunks [string, string?][]
---@param fields? table
---@return ctx_sidecar.Line
function M.add(lines, chunks, fields)
  local line = fields or {}
  line.chunks = chunks
  table.insert(lines, line)
  return line
end

---@param lines ctx_sidecar.Line[]
function M.gap(lines)
  M.add(lines, { { "" } })
end

---@param lines ctx_sidecar.Line[]
---@param title string
function M.heading(lines, title)
  M.gap(lines)
  M.add(lines, { { " " .. title, M.HEADING } }, { id = "heading:" .. title })
end

return M
