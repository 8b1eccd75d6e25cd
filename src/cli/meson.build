cli_sources = files(
  'attend.c',
  'cli.c',
  'main.c',
  'outputs.c',
  'report.c',
  'watch.c',
)
