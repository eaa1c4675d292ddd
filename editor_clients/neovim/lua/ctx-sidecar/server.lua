-- The server's process: starting it, restarting it after a crash, and talking to it.
-- It belongs to no buffer, so it is not one of Neovim's LSP clients and only borrows their transport.
local config = require("ctx-sidecar.config")
local executable = require("ctx-sidecar.executable")
local message = require("ctx-sidecar.message")

local RESTART_DELAYS_MS = { 500, 1000, 2000, 4000 }
local HEALTHY_AFTER_MS = 60 * 1000
local SEARCH_EVERY_MS = 3000

local M = {}

---@alias ctx_sidecar.State "stopped"|"starting"|"running"|"restarting"|"missing"|"failed"
---@type ctx_sidecar.State
M.state = "stopped"

---The kernels that `context/setup` accepts.
---@type string[]
M.setup_kernels = {}

---@class ctx_sidecar.Listener
---@field on_state fun() Called whenever `state` has changed.
---@field on_change fun(change: ctx_sidecar.DidChange)
local listener

local connection ---@type vim.lsp.rpc.PublicClient?
local crashes = 0
local restart_timer = assert(vim.uv.new_timer())
local waiting = {} ---@type fun()[]

---Neovim 0.11 drops a null field and 0.12 keeps it as vim.NIL, which is truthy.
local function without_nulls(value)
  if type(value) == "table" then
    for key, item in pairs(value) do
      if item ~= vim.NIL then
        without_nulls(item)
      elseif type(key) == "number" then
        value[key] = false
      else
        value[key] = nil
      end
    end
  end
  return value
end

---@param state ctx_sidecar.State
local function enter(state)
  M.state = state
  listener.on_state()
  local callbacks = waiting
  waiting = {}
  for _, callback in ipairs(state == "running" and callbacks or {}) do
    callback()
  end
end

local launch

---@param lifetime_ms number
local function recover(lifetime_ms)
  connection = nil
  crashes = lifetime_ms > HEALTHY_AFTER_MS and 1 or crashes + 1
  local delay = RESTART_DELAYS_MS[crashes]
  enter(delay and "restarting" or "failed")
  if delay then
    restart_timer:start(delay, 0, vim.schedule_wrap(launch))
  else
    message.warn("The server keeps stopping. See :CtxSidecar log.")
  end
end

local function on_notification(method, params)
  if method == "context/didChange" then
    listener.on_change(without_nulls(params))
  elseif method == "window/showMessage" then
    message.warn(params.message)
  end
end

local function initialize()
  local params = {
    processId = vim.uv.os_getpid(),
    clientInfo = { name = "Neovim" },
    rootUri = vim.NIL,
    capabilities = vim.empty_dict(),
    initializationOptions = config.settings(),
  }
  M.request("initialize", params, function(failure, result)
    if failure then
      message.warn(failure)
      return enter("failed")
    end
    M.setup_kernels = vim.tbl_get(result, "capabilities", "experimental", "ctxSidecar", "setupKernels") or {}
    M.notify("initialized", vim.empty_dict())
    enter("running")
    M.send_settings() -- setup() may have been called in the meantime
  end)
end

---Look for a missing server now and then, so that installing it is enough.
local function await_install()
  local function look()
    if M.state == "missing" and executable.find() then
      message.show("Found the server.")
      M.restart()
    end
  end
  restart_timer:start(SEARCH_EVERY_MS, SEARCH_EVERY_MS, vim.schedule_wrap(look))
end

function launch()
  if connection then
    return
  end
  local cmd = executable.find()
  if not cmd then
    message.warn(executable.advice())
    await_install()
    return enter("missing")
  end
  local started_at = vim.uv.now()
  local spawned, own
  spawned, own = pcall(vim.lsp.rpc.start, vim.list_extend(cmd, { "serve" }), {
    notification = function(method, params)
      if connection == own then
        on_notification(method, params)
      end
    end,
    server_request = function()
      return nil, vim.lsp.rpc.rpc_response_error(vim.lsp.protocol.ErrorCodes.MethodNotFound)
    end,
    on_error = function(_, failure)
      vim.lsp.log.error("ctx-sidecar", failure)
    end,
    on_exit = vim.schedule_wrap(function()
      if connection == own and vim.v.exiting == vim.NIL then
        recover(vim.uv.now() - started_at)
      end
    end),
  }, { cwd = vim.uv.os_homedir() })
  if not spawned then
    message.warn(tostring(own))
    return enter("failed")
  end
  connection = own
  initialize()
end

---@param new_listener ctx_sidecar.Listener
function M.start(new_listener)
  listener = new_listener
  M.restart()
end

---End the server, if there is one, and start another. It is safe while a status line is drawn.
function M.restart()
  restart_timer:stop()
  if connection then
    connection.terminate()
  end
  connection, crashes, M.state = nil, 0, "starting"
  vim.schedule(function()
    listener.on_state()
    launch()
  end)
end

---Send a request. The callback is never called once the request is cancelled or its server has ended.
---@param method string
---@param params table
---@param callback fun(failure: string?, result: any, kind: ctx_sidecar.ErrorKind?)
---@return fun() cancel
function M.request(method, params, callback)
  local own, wanted = connection, true
  if not own then
    return function() end
  end
  local _, id = own.request(method --[[@as any]], params, function(failure, result)
    if wanted and connection == own then
      wanted = false
      if type(failure) == "table" then
        return callback(message.one_line(failure.message), nil, vim.tbl_get(failure, "data", "kind"))
      end
      callback(nil, without_nulls(result))
    end
  end)
  return function()
    if wanted and id then
      own.notify("$/cancelRequest", { id = id })
    end
    wanted = false
  end
end

---Act for the user, who is told if there is no server. It waits for one that is starting.
---@param action fun()
function M.when_running(action)
  if M.state == "running" then
    action()
  elseif M.state == "starting" or M.state == "restarting" then
    table.insert(waiting, action)
  elseif M.state == "missing" then
    message.warn(executable.advice())
  else
    message.warn("The server is not running. See :checkhealth ctx-sidecar.")
  end
end

---Send a request for the user, who is told if it fails.
---@param method string
---@param params table
---@param callback fun(result: any)
function M.ask(method, params, callback)
  M.when_running(function()
    M.request(method, params, function(failure, result)
      if failure then
        return message.warn(failure)
      end
      callback(result)
    end)
  end)
end

---@param method string
---@param params table
function M.notify(method, params)
  if connection then
    connection.notify(method --[[@as any]], params)
  end
end

function M.send_settings()
  if M.state == "running" then
    M.notify("workspace/didChangeConfiguration", { settings = { ctxSidecar = config.settings() } })
  end
end

return M
