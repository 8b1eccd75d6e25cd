# Each name is a cmocka program, tests/unit/NAME.c.
unit_tests = ['call_rules', 'calls', 'filter', 'journal', 'observer', 'policy']

cmocka = dependency('cmocka', required: get_option('unit_tests'), disabler: true)
seccomp = dependency('libseccomp', required: get_option('unit_tests'), disabler: true)

foreach name : unit_tests
  program = executable(
    name,
    name + '.c',
    dependencies: [supervision_dep, cmocka, seccomp],
    build_by_default: false,
  )
  test(name, program, env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'}, protocol: 'tap')
endforeach
