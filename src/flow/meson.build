flow_sources = files(
  'coverage.c',
  'hunt.c',
  'hunt_folder.c',
  'mutate.c',
  'operands.c',
  'queue.c',
  'steering.c',
  'triage.c',
  'trial.c',
  'worker.c',
)
