-- Lays the server's panel out as lines of highlighted chunks. It touches no buffer.
local bar = require("ctx-sidecar.panel.bar")
local chart = require("ctx-sidecar.panel.chart")
local fit = require("ctx-sidecar.panel.fit")
local layout = require("ctx-sidecar.panel.lines")
local tree = require("ctx-sidecar.panel.tree")

local add, gap, heading = layout.add, layout.gap, layout.heading
local MUTED, WARNING, ACTION = layout.MUTED, layout.WARNING, layout.ACTION

local M = {}

---@param panel ctx_sidecar.Panel
---@param doubt string? Takes the place of the status that the panel was counted with.
local function facts(lines, panel, doubt)
  local shown = vim.tbl_filter(function(fact)
    return not fact.isDetail
  end, panel.facts)
  local label_width = vim.iter(shown):fold(0, function(widest, fact)
    return math.max(widest, fit.width(fact.label))
  end)
  for _, fact in ipairs(shown) do
    local is_status = fact.id == "status"
    local colour = is_status and (doubt or panel.status == "stale") and WARNING or nil
    local value = { is_status and doubt or fact.value, colour }
    add(
      lines,
      { { " " .. fit.left(fact.label, label_width + 2), MUTED }, value },
      { id = "fact:" .. (is_status and fact.id or fact.label) }
    )
  end
end

---@param offer ctx_sidecar.SetupOffer
local function setup_offer(lines, offer)
  add(lines, { { "    " }, { offer.text .. "…", ACTION } }, { id = "setup", setup = offer.kernel })
end

---@param panel ctx_sidecar.Panel
local function lead(lines, panel)
  for index, text in ipairs(panel.lead or {}) do
    if index == 1 then
      heading(lines, "What fills it")
    end
    add(lines, { { "   " .. text } }, { id = "lead:" .. index })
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
  if #panel.rows > 0 then
    tree.add(lines, panel, query.by, width)
  end
end

---@param panel ctx_sidecar.Panel
---@return string? kernel The one whose setup would mend a notice.
local function notices(lines, panel)
  if #panel.notices > 0 then
    gap(lines)
  end
  local kernel
  for _, notice in ipairs(panel.notices) do
    add(lines, { { " !  ", WARNING }, { notice.text } }, { id = "notice:" .. notice.text })
    kernel = kernel or notice.setup
  end
  return kernel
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
    add(lines, { { " •  ", WARNING }, { advice.title } }, fields("title"))
    add(lines, { { "    " .. advice.evidence, MUTED } }, fields("evidence"))
    add(lines, { { "    " .. advice.step } }, fields("step"))
  end
end

---@param feed ctx_sidecar.Feed
---@param width integer
---@return ctx_sidecar.Line[] lines None while there is no panel.
function M.panel(feed, width)
  local lines, panel = {}, feed.panel
  if not panel then
    return lines
  end
  facts(lines, panel, feed:doubt())
  local other = feed:other()
  if other then
    add(
      lines,
      { { " →  ", MUTED }, { "Switch to " .. other, ACTION } },
      { id = "other", joins_item = true }
    )
  end
  bar.add(lines, panel.columns, width)
  -- The offer is made once: under the bar if that lacks its window, else under the notices.
  if panel.setup then
    setup_offer(lines, panel.setup)
  end
  lead(lines, panel)
  parts(lines, panel, feed.answered, width)
  local kernel = notices(lines, panel)
  if kernel and not panel.setup then
    setup_offer(lines, { kernel = kernel, text = "Set up capture" })
  end
  findings(lines, panel)
  if panel.chart then
    chart.add(lines, panel, width)
  end
  return lines
end

return M
