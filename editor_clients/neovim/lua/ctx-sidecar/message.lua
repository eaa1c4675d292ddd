-- Words for the user, outside the status item and the panel.
local M = {}

---@param text string
---@param level? integer
function M.show(text, level)
  vim.notify("ctx-sidecar: " .. text, level or vim.log.levels.INFO)
end

---@param text string
function M.warn(text)
  M.show(text, vim.log.levels.WARN)
end

---For strings that the server passes on as it found them, such as a session's title.
---@param text string
---@return string
function M.one_line(text)
  return (text:gsub("%c", " "))
end

return M
