cli_sources = files(
  'attend.c',
  'cli.c',
  'job_options.c',
  'main.c',
  'outputs.c',
  'policy_options.c',
  'report.c',
  'run.c',
  'watch.c',
)
