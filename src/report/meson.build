report_sources = files(
  'error.c',
  'printable.c',
  'report.c',
)
