-- Choosing the request that the panel shows.
local message = require("ctx-sidecar.message")

local M = {}

---@param feed ctx_sidecar.Feed
---@return integer? number That of the newest measured request.
local function newest(feed)
  local bar = vim.iter(vim.tbl_get(feed.panel or {}, "chart", "bars") or {}):last()
  return bar and bar.last
end

---Show a request by its number. The newest one is live again.
---@param feed ctx_sidecar.Feed
---@param number integer
local function show(feed, number)
  feed:choose(number ~= newest(feed) and number or nil)
end

---@param feed ctx_sidecar.Feed
---@param first integer
---@param last integer
local function ask_number(feed, first, last)
  vim.ui.input({ prompt = ("Request number (%d to %d): "):format(first, last) }, function(text)
    local number = tonumber(text and text:match("^%s*([1-9]%d*)%s*$") or "")
    if number then
      show(feed, number)
    elseif text and text ~= "" then
      message.warn(("%q is not a request's number."):format(text))
    end
  end)
end

---@param choices { text: string }[]
---@param on_choice fun(choice: table)
local function select(choices, on_choice)
  local function format_item(choice)
    return choice.text
  end
  vim.ui.select(choices, { prompt = "Request", format_item = format_item }, function(choice)
    if choice then
      on_choice(choice)
    end
  end)
end

---Show the request of the count, or ask for one.
---@param feed ctx_sidecar.Feed
function M.pick(feed)
  if vim.v.count > 0 then
    return show(feed, vim.v.count)
  end
  select({
    { text = "Latest request (live)" },
    { text = "First request", request = "first" },
    { text = "Next request (projected)", request = "next" },
    { text = "By its number…", asks = true },
  }, function(choice)
    if choice.asks then
      return ask_number(feed, 1, newest(feed) or 1)
    end
    feed:choose(choice.request)
  end)
end

---Show a bar's request, asking which if it stands for several.
---@param feed ctx_sidecar.Feed
---@param bar ctx_sidecar.ChartBar
function M.open_bar(feed, bar)
  if bar.first == bar.last then
    return show(feed, bar.number)
  elseif bar.last - bar.first > vim.o.lines - 6 then
    return ask_number(feed, bar.first, bar.last) -- a list would not fit the screen
  end
  local choices = {}
  for number = bar.first, bar.last do
    local text = ("Request %d%s"):format(number, number == bar.number and " (the largest)" or "")
    table.insert(choices, { text = text, number = number })
  end
  select(choices, function(choice)
    show(feed, choice.number)
  end)
end

---@param feed ctx_sidecar.Feed
---@param direction -1|1
function M.step(feed, direction)
  local last = newest(feed)
  if not last then
    return message.show("No request to go to.")
  end
  local shown = feed.query.number or feed.query.request == "first" and 1 or last
  show(feed, math.max(1, math.min(last, shown + direction * vim.v.count1)))
end

return M
