vim.api.nvim_create_user_command("CtxSidecar", function(call)
  require("ctx-sidecar.commands").run(call.args)
end, {
  nargs = "*",
  desc = "Show how full the agent's context is",
  complete = function(lead, line)
    return require("ctx-sidecar.commands").complete(lead, line:match("Ctx%a*%s+(%S+)%s"))
  end,
})

vim.api.nvim_create_autocmd("SessionWritePost", {
  group = vim.api.nvim_create_augroup("ctx-sidecar.saved", {}),
  callback = function()
    if package.loaded["ctx-sidecar.watch"] then
      require("ctx-sidecar.saved").save()
    end
  end,
})
