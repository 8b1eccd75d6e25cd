scdoc = find_program('scdoc', required: get_option('man_pages'), disabler: true)

pages = [
  'weir.1',
  'weir-watch.1',
  'weir-run.1',
  'weir-taint.1',
  'weir-solve.1',
  'weir-hunt.1',
  'weir-decode.1',
  'weir-replay.1',
  'weir-policy.1',
  'weir-cve.1',
  'weir-record.1',
  'weir-report.1',
  'weir-diff.1',
  'gravelbox.1',
  'gravelbox_sign.1',
  'taintgrind.1',
  'libweir.3',
]

foreach page : pages
  custom_target(
    input: page + '.scd',
    output: page,
    command: scdoc,
    feed: true,
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man' + page.split('.')[1],
  )
endforeach
