example_targets = []
foreach name : ['call32', 'family', 'show-file']
  example_targets += executable(
    name,
    name + '.c',
    dependencies: dependency('threads'),
    # LeakSanitizer cannot work in a process that is traced.
    override_options: ['b_sanitize=none'],
    build_by_default: false,
  )
endforeach
alias_target('example-targets', example_targets)
