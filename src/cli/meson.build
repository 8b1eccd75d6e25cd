fronts = {
  'weir': files('main.c'),
  'gravelbox': files('gravelbox.c', 'gravelbox_config.c', 'gravelbox_options.c'),
  'gravelbox_sign': files('gravelbox_sign.c'),
}

cli_sources = files(
  'always.c',
  'asker.c',
  'attend.c',
  'cli.c',
  'dialogue_pinentry.c',
  'dialogue_terminal.c',
  'explain.c',
  'job_options.c',
  'learn.c',
  'outputs.c',
  'pinentry.c',
  'policy.c',
  'policy_options.c',
  'report.c',
  'run.c',
  'terminal.c',
  'secret.c',
  'sign.c',
  'trust.c',
  'watch.c',
  'wording.c',
)
