# Each name is a cmocka program, tests/unit/NAME.c.
unit_tests = [
]

cmocka = dependency('cmocka', required: get_option('unit_tests'), disabler: true)

foreach name : unit_tests
  test(
    name,
    executable(name, name + '.c', dependencies: [supervision_dep, cmocka], build_by_default: false),
    env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
    protocol: 'tap',
  )
endforeach
