# It runs inside any program, so it has no libc, and leaves the vector registers alone.
observer_objects = static_library(
  'observer',
  files('entry.S', 'log.c', 'look.c', 'observe.c'),
  include_directories: includes,
  c_args: [
    '-ffreestanding',
    '-fno-sanitize=all',
    '-fno-stack-protector',
    '-fno-strict-aliasing',
    '-fvisibility=hidden',
    '-mgeneral-regs-only',
    '-U_FORTIFY_SOURCE',
    '-fno-lto',
  ],
  pic: true,
  override_options: ['b_coverage=false', 'b_lto=false', 'b_sanitize=none', 'optimization=2'],
)
observer_image = custom_target(
  input: [observer_objects, 'image.ld'],
  output: 'observer.bin',
  command: [find_program('ld'), '-T', '@INPUT1@', '--whole-archive', '@INPUT0@', '-o', '@OUTPUT@'],
)
observer_embedded = custom_target(
  input: observer_image,
  output: 'observer_files.c',
  command: [embed, 'observer_files', meson.current_build_dir(), '@INPUT@'],
  capture: true,
)
