-- The reader's place in the current window, described so that it can be found in another drawing.
local MOST_ANCHORS = 200

local M = {}

---@class ctx_sidecar.Spot
---@field ids string[] Of the line and those above it, nearest first. If one is gone, the next stands in.
---@field below integer How far the line is below the first of them.

---@class ctx_sidecar.Place
---@field cursor ctx_sidecar.Spot
---@field top ctx_sidecar.Spot
---@field column integer On screen, since the bytes in a line of the chart come and go.

---@param lines ctx_sidecar.Line[]
---@param number integer
---@return ctx_sidecar.Spot
local function describe(lines, number)
  local spot = { ids = {}, below = 0 }
  for above = number, 1, -1 do
    local line = lines[above]
    -- Far from the place, only what outlasts its neighbours is worth noting.
    if line.id and (#spot.ids < MOST_ANCHORS or line.fold or not line.row) then
      table.insert(spot.ids, line.id)
    elseif #spot.ids == 0 then
      spot.below = spot.below + 1
    end
  end
  return spot
end

---@param spot ctx_sidecar.Spot
---@param numbers table<string, integer>
---@return integer
local function find(spot, numbers)
  for index, id in ipairs(spot.ids) do
    if numbers[id] then
      return numbers[id] + (index == 1 and spot.below or 0)
    end
  end
  return 1
end

---@param lines ctx_sidecar.Line[]
---@return ctx_sidecar.Place
function M.note(lines)
  local view = vim.fn.winsaveview()
  local column = vim.fn.strdisplaywidth(vim.fn.getline("."):sub(1, view.col)) + 1
  return { cursor = describe(lines, view.lnum), top = describe(lines, view.topline), column = column }
end

---@param lines ctx_sidecar.Line[]
---@param place ctx_sidecar.Place?
function M.go(lines, place)
  if not place then
    return vim.fn.winrestview({ lnum = 1, col = 0, topline = 1 })
  end
  local numbers = {}
  for number, line in ipairs(lines) do
    numbers[line.id or ""] = number
  end
  local lnum = math.min(#lines, find(place.cursor, numbers))
  local col = math.max(0, vim.fn.virtcol2col(0, lnum, place.column) - 1)
  vim.fn.winrestview({
    lnum = lnum,
    col = col,
    curswant = place.column - 1,
    topline = find(place.top, numbers),
  })
end

return M
