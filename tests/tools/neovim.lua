-- Edits a script as a user would, and prints what the language server has said.
local patience = 120000

local function ask(question)
  local params = vim.lsp.util.make_position_params(0, 'utf-16')
  local _, response = next(assert(vim.lsp.buf_request_sync(0, 'textDocument/' .. question, params, patience)))
  return assert(response.result, question)
end

local function await_errors(count)
  assert(vim.wait(patience, function() return #vim.diagnostic.get(0) == count end))
  return vim.diagnostic.get(0)
end

vim.cmd.edit('a tool.gol')
local found = await_errors(1)[1]
local marked = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]
io.write('error: ', found.message, ', at ', marked, '\n')

vim.fn.search('Addr')
io.write('hover: ', ask('hover').contents.value:match('field [^\n]*'), '\n')
io.write('definition: ', vim.fs.basename(ask('definition').uri), '\n')

vim.cmd('silent %s/missing/server.Listen/')
vim.fn.search(')$')
local labels = vim.tbl_map(function(item) return item.label end, ask('completion'))
io.write('completion: ', table.concat(labels, ' '), '\n')

vim.cmd('silent %s/Listen/' .. labels[1])
await_errors(0)
vim.lsp.buf.format({ timeout_ms = patience })
vim.cmd('silent write')
