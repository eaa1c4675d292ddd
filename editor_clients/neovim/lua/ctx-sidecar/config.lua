local M = {}

---@class ctx_sidecar.Options
---@field cmd? string[] The server's command, without `serve`. By default it is searched for.
---@field settings? table<string, any> The server's settings. They override its settings file.
---@field folder? fun(): string The folder whose agent is followed.
---@field position? "float"|"right" Where the panel opens.
---@field width? integer The panel's width, where the screen allows it.
---@field titles? boolean Whether the item and the panel name a session by its title, which can be a prompt.
---@field notify? boolean Whether crossing a threshold gives a notice.

---@type ctx_sidecar.Options
local defaults =
  { settings = {}, folder = vim.fn.getcwd, position = "float", width = 110, titles = true, notify = false }

M.options = defaults

---@param options ctx_sidecar.Options
function M.set(options)
  vim.validate("options", options, "table")
  vim.validate("cmd", options.cmd, function(cmd)
    return vim.islist(cmd) and type(cmd[1]) == "string"
  end, true, "a list of strings")
  vim.validate("settings", options.settings, "table", true)
  vim.validate("folder", options.folder, "function", true)
  vim.validate("position", options.position, function(position)
    return position == "float" or position == "right"
  end, true, '"float" or "right"')
  vim.validate("width", options.width, "number", true)
  vim.validate("titles", options.titles, "boolean", true)
  vim.validate("notify", options.notify, "boolean", true)
  M.options = vim.tbl_extend("force", defaults, options)
end

---The settings for the wire, where an empty table must not turn into a list.
---@return table<string, any>
function M.settings()
  local settings = vim.empty_dict()
  for key, value in pairs(M.options.settings) do
    settings[key] = vim.deep_equal(value, {}) and vim.empty_dict() or value
  end
  return settings
end

return M
