record_sources = files(
  'call_tree.c',
  'code.c',
  'decoder.c',
  'drcov.c',
  'items.c',
  'libipt.c',
  'modules.c',
  'recording.c',
  'stacks.c',
  'timeline.c',
  'unpack.c',
)
