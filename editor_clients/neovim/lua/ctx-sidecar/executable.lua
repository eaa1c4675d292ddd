-- Finds the server.
local config = require("ctx-sidecar.config")

local M = {}

-- A Neovim that was started from a desktop often lacks these on its PATH.
local function tool_folders()
  local folders = { "~/.local/bin", "/opt/homebrew/bin", "/usr/local/bin" }
  for _, variable in ipairs({ "XDG_BIN_HOME", "PIPX_BIN_DIR", "UV_TOOL_BIN_DIR" }) do
    if vim.env[variable] then
      table.insert(folders, 1, vim.env[variable])
    end
  end
  return folders
end

---@param name string
---@return string?
local function locate(name)
  local path = vim.fn.exepath(vim.fs.normalize(name))
  return path ~= "" and vim.fs.abspath(path) or nil
end

---The server's command, without `serve`.
---@return string[]?
function M.find()
  local cmd = config.options.cmd
  if cmd then
    local path = locate(cmd[1])
    return path and { path, unpack(cmd, 2) }
  end
  local path = locate("ctx-sidecar")
  for _, folder in ipairs(tool_folders()) do
    path = path or locate(vim.fs.joinpath(folder, "ctx-sidecar"))
  end
  return path and { path }
end

---What to tell a user for whom `find` found nothing.
---@return string
function M.advice()
  local name = config.options.cmd and config.options.cmd[1] or "Server"
  return name .. " not found. Run `pipx install .` in the checkout."
end

return M
