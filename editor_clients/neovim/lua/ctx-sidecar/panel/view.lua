-- Puts lines into the panel's window, keeping the reader's folds and place from one drawing to the next.
local window = require("ctx-sidecar.panel.window")

local namespace = vim.api.nvim_create_namespace("ctx-sidecar.panel")

---@class ctx_sidecar.View
---@field buf integer
---@field win integer
---@field private lines ctx_sidecar.Line[] Empty while a message is shown.
---@field private opened table<string, boolean> By line id, for the lines that are shown.
---@field private opened_unfiltered table<string, boolean>
---@field private filter? string
---@field private place? { id: string?, view: vim.fn.winsaveview.ret, top_id: string? }
local View = {}
View.__index = View

local shown ---@type ctx_sidecar.View

---A closed fold looks like its first line, with the marker turned.
---@return [string, string?][]
function View.foldtext()
  local chunks = vim.deepcopy(shown.lines[vim.v.foldstart].chunks)
  chunks[1][1] = chunks[1][1]:gsub("▾", "▸")
  return chunks
end

---@param buf integer
---@param win integer
---@return ctx_sidecar.View
function View.new(buf, win)
  local options = {
    cursorline = true,
    foldenable = true,
    foldmethod = "manual",
    foldtext = "v:lua.require'ctx-sidecar.panel.view'.foldtext()",
    fillchars = "fold: ,eob: ",
    winhighlight = "Folded:None",
    breakindent = true,
    breakindentopt = "list:-1",
  }
  for name, value in pairs(options) do
    vim.wo[win][0][name] = value
  end
  -- A wrapped line hangs under the text that follows its label.
  vim.bo[buf].formatlistpat = [[^ \S.\{-}  \+]]
  local opened = {}
  shown =
    setmetatable({ buf = buf, win = win, lines = {}, opened = opened, opened_unfiltered = opened }, View)
  return shown
end

---@return boolean
function View:is_open()
  return vim.api.nvim_win_is_valid(self.win) and vim.api.nvim_win_get_buf(self.win) == self.buf
end

---@return ctx_sidecar.Line?
function View:current_line()
  return self.lines[vim.api.nvim_win_get_cursor(self.win)[1]]
end

---@param lines ctx_sidecar.Line[]
---@param filter? string What a filter has left starts unfolded, and the old folds return once it is cleared.
function View:show(lines, filter)
  if filter == self.filter and vim.deep_equal(lines, self.lines) then
    return
  end
  vim.api.nvim_win_call(self.win, function()
    self:remember()
    if filter ~= self.filter then
      self.filter, self.opened = filter, filter and {} or self.opened_unfiltered
    end
    self.lines = lines
    self:write()
    self:restore()
  end)
end

---@param text string
function View:show_message(text)
  vim.api.nvim_win_call(self.win, function()
    self:remember()
  end)
  self.lines = {}
  window.fill(self.buf, { " " .. text })
end

---Note the place and the folds, then clear the folds and highlights.
---@private
function View:remember()
  if #self.lines == 0 then
    return
  end
  local view = vim.fn.winsaveview()
  self.place = { view = view, id = self.lines[view.lnum].id, top_id = self.lines[view.topline].id }
  for number, line in ipairs(self.lines) do
    if line.fold then
      self.opened[line.id] = vim.fn.foldclosed(number) == -1
      -- A closed fold hides the state of those inside it.
      vim.cmd(("silent! %dfoldopen"):format(number))
    end
  end
  vim.cmd("normal! zE")
  vim.api.nvim_buf_clear_namespace(self.buf, namespace, 0, -1)
end

---@private
function View:write()
  local texts = vim.tbl_map(function(line)
    return vim.iter(line.chunks):fold("", function(text, chunk)
      return text .. chunk[1]
    end)
  end, self.lines)
  window.fill(self.buf, texts)
  for number, line in ipairs(self.lines) do
    local column = 0
    for _, chunk in ipairs(line.chunks) do
      local stop = column + #chunk[1]
      if chunk[2] then
        vim.api.nvim_buf_set_extmark(
          self.buf,
          namespace,
          number - 1,
          column,
          { end_col = stop, hl_group = chunk[2] }
        )
      end
      column = stop
    end
  end
end

---@private
function View:restore()
  local numbers = {}
  -- Backwards, so that a fold is made and opened before the one around it exists.
  for number = #self.lines, 1, -1 do
    local line = self.lines[number]
    numbers[line.id or ""] = number
    if line.fold then
      vim.cmd(("%d,%dfold"):format(number, number + line.fold))
      if vim.F.if_nil(self.opened[line.id], self.filter ~= nil) then
        vim.cmd(("%dfoldopen"):format(number))
      end
    end
  end
  local place = self.place or { view = { lnum = 1, topline = 1 } }
  vim.fn.winrestview(vim.tbl_extend("force", place.view, {
    lnum = numbers[place.id] or place.view.lnum,
    topline = numbers[place.top_id] or place.view.topline,
  }))
end

return View
