-- Mark printed output that is laid out in columns, so that a phone scrolls it and does not wrap it.
function CodeBlock(block)
  if quarto.doc.is_format("html") and #block.classes == 0 and block.text:find("%S   +%S") then
    block.classes:insert("aligned")
    return block
  end
end
