local M = {}

---@type table<string, vim.api.keyset.highlight>
local groups = {
  Warning = { link = "DiagnosticWarn" },
  Critical = { link = "DiagnosticError" },
  Heading = { link = "Title" },
  Muted = { link = "Comment" },
  Action = { link = "Underlined" },
  Plot = { fg = "#7f8fa6", ctermfg = 103 },
  -- No built-in groups are sure to differ from each other. These read on light and on dark.
  SystemPrompt = { fg = "#4e8fd9", ctermfg = 68 },
  Tools = { fg = "#2aa9a0", ctermfg = 37 },
  Conversation = { fg = "#8fb339", ctermfg = 106 },
  Connectors = { fg = "#d9932e", ctermfg = 172 },
  Skills = { fg = "#b877db", ctermfg = 140 },
  Unattributed = { fg = "#8a8a8a", ctermfg = 245 },
  Free = { link = "NonText" },
}

local function set_defaults()
  for name, definition in pairs(groups) do
    vim.api.nvim_set_hl(0, "CtxSidecar" .. name, vim.tbl_extend("force", definition, { default = true }))
  end
end

function M.define()
  set_defaults()
  vim.api.nvim_create_autocmd("ColorScheme", {
    group = vim.api.nvim_create_augroup("ctx-sidecar.highlights", {}),
    callback = set_defaults,
  })
end

---The group for a segment of the bar, also for one that a newer server has added.
---@param id string
---@return string
function M.of_segment(id)
  local name = id:gsub("^%l", string.upper)
  return "CtxSidecar" .. (groups[name] and name or "Muted")
end

return M
