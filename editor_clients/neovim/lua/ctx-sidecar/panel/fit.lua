-- Fits text into a number of screen columns, of which a CJK character takes two.
local M = {}

M.width = vim.api.nvim_strwidth

---@param text string
---@param width integer
---@param tail_share number How much of what is kept comes from the end.
---@return string
local function elide(text, width, tail_share)
  if M.width(text) <= width then
    return text
  end
  local characters = vim.fn.strcharlen(text)
  for kept = math.min(width - 1, characters), 0, -1 do
    local tail = math.floor(kept * tail_share)
    local head = vim.fn.strcharpart(text, 0, kept - tail, true)
    local short = head .. "…" .. vim.fn.strcharpart(text, characters - tail, tail, true)
    if M.width(short) <= width then
      return short
    end
  end
  return ""
end

---Cut at the end.
---@param text string
---@param width integer
---@return string
function M.cut(text, width)
  return elide(text, width, 0)
end

---Cut in the middle, where both ends matter.
---@param text string
---@param width integer
---@return string
function M.shorten(text, width)
  return elide(text, width, 0.5)
end

---Cut at the start, so that a path keeps its file's name.
---@param text string
---@param width integer
---@return string
function M.keep_end(text, width)
  return elide(text, width, 1)
end

---@param text string
---@param width integer
---@return string
function M.left(text, width)
  text = M.shorten(text, width)
  return text .. (" "):rep(width - M.width(text))
end

---It never cuts, since a figure must be whole.
---@param text string
---@param width integer
---@return string
function M.right(text, width)
  return (" "):rep(width - M.width(text)) .. text
end

return M
