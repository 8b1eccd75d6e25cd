cli_sources = files(
  'attend.c',
  'cli.c',
  'explain.c',
  'job_options.c',
  'learn.c',
  'main.c',
  'outputs.c',
  'policy.c',
  'policy_options.c',
  'report.c',
  'run.c',
  'watch.c',
)
