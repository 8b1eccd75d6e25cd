client_sources = files('dispositions.c', 'run.c', 'spawn.c', 'spec.c')
supervisor_sources = files(
  'calls.c',
  'filter.c',
  'memory.c',
  'outbox.c',
  'procfs.c',
  'resolve.c',
)
supervisor_main = files('main.c')
