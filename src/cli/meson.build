cli_sources = files(
  'cli.c',
  'main.c',
  'outputs.c',
  'report.c',
  'watch.c',
)
