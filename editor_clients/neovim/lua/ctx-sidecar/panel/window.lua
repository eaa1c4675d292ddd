-- Read-only windows for the panel and for a part's text.
local config = require("ctx-sidecar.config")
local message = require("ctx-sidecar.message")

local M = {}

---@return integer
function M.float_width()
  return math.max(1, math.min(config.options.width, vim.o.columns - 2))
end

---@return vim.api.keyset.win_config
local function centred()
  local rows = vim.o.lines - vim.o.cmdheight - 1
  local width = M.float_width()
  local height = math.max(1, math.min(math.floor(rows * 0.9), rows - 2))
  local row, col = math.floor((rows - height - 2) / 2), math.floor((vim.o.columns - width - 2) / 2)
  return { relative = "editor", width = width, height = height, row = row, col = col }
end

---Open and enter a window on a scratch buffer, which `q` closes.
---@param title string
---@param hints string
---@param position "float"|"right"
---@param reused? integer A window whose place and size it takes.
---@return integer buf
---@return integer win
function M.open(title, hints, position, reused)
  local buf = vim.api.nvim_create_buf(false, true)
  local options = { bufhidden = "wipe", modeline = false, modifiable = false, undolevels = -1 }
  for name, value in pairs(options) do
    vim.bo[buf][name] = value
  end
  vim.keymap.set("n", "q", "<Cmd>close<CR>", { buffer = buf, desc = "Close", nowait = true })

  local layout ---@type vim.api.keyset.win_config
  if reused then
    layout = { split = "right", win = reused }
  elseif position == "right" then
    layout =
      { split = "right", win = -1, width = math.min(config.options.width, math.floor(vim.o.columns / 2)) }
  else
    layout = centred()
    layout.border = (vim.o.winborder == "" or vim.o.winborder == "none") and "rounded" or nil
    layout.title = (" %s "):format(title)
    layout.footer, layout.footer_pos = { { (" %s "):format(hints), "FloatBorder" } }, "center"
    vim.api.nvim_create_autocmd("VimResized", {
      callback = function()
        local win = vim.fn.win_findbuf(buf)[1]
        return not win or vim.api.nvim_win_set_config(win, centred())
      end,
    })
  end
  layout.style = "minimal"
  local sizes = reused and vim.api.nvim_win_call(reused, vim.fn.winrestcmd)
  local win = vim.api.nvim_open_win(buf, true, layout)
  if reused then
    vim.api.nvim_win_close(reused, true)
    vim.cmd(sizes)
  end
  for name, value in pairs({ wrap = true, linebreak = true, winfixbuf = true, foldenable = false }) do
    vim.wo[win][0][name] = value
  end
  return buf, win
end

---@param buf integer
---@param lines string[]
function M.fill(buf, lines)
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_set_lines(buf, 0, -1, false, lines)
  vim.bo[buf].modifiable = false
end

---The buffer gets no name and no filetype, so nothing in the text can set an option or start a plugin.
---@param title string
---@param text string
---@return integer buf
function M.show_text(title, text)
  local buf = M.open(title, "q back", "float")
  M.fill(buf, vim.split(text, "\r?\n"))
  return buf
end

---Show plain lines beside the cursor, until it moves.
---@param texts string[]
function M.hover(texts)
  local options = { border = "rounded", focusable = false, max_width = vim.o.columns - 4 }
  vim.lsp.util.open_floating_preview(vim.tbl_map(message.one_line, texts), "", options)
end

---Edit a file in the window that the user came from, or in a new one if that holds no file.
---@param path string
function M.edit(path)
  -- Unlike :edit, this reads no wildcard or backtick in the name.
  local buf = vim.fn.bufadd(path)
  vim.bo[buf].buflisted = true
  if vim.wo.winfixbuf then
    vim.cmd.wincmd("p")
  end
  local is_free = vim.bo.buftype == "" and not vim.wo.winfixbuf and (vim.o.hidden or not vim.bo.modified)
  vim.cmd[is_free and "buffer" or "sbuffer"](buf)
end

return M
