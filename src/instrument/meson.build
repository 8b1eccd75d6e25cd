journal_sources = files(
  'chain.c',
  'formulas.c',
  'journal.c',
  'libdw.c',
  'lines.c',
  'module.c',
  'notes.c',
  'pieces.c',
  'positions.c',
  'reaches.c',
  'reading.c',
  'symbols.c',
  'walk.c',
)
starting_sources = files('engine_folder.c', 'selectors.c', 'taint.c')
runner_sources = files(
  'fault.c',
  'locals.c',
  'runner.c',
  'scratch.c',
  'server.c',
  'tables.c',
  'target.c',
)
