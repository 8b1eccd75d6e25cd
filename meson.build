project(
  'weir',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'werror=true', 'buildtype=debugoptimized'],
)

add_project_arguments(
  '-D_GNU_SOURCE',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wundef',
  '-Wvla',
  language: 'c',
)

glib = dependency('glib-2.0', version: '>= 2.74', include_type: 'system')
json_c = dependency('json-c', version: '>= 0.16', include_type: 'system')
# Each shared library slows every start, so each of these is linked in or loaded on use.
sodium = dependency('libsodium', static: true, include_type: 'system')
assuan = dependency('libassuan', include_type: 'system').partial_dependency(compile_args: true)
libdw = dependency('libdw', include_type: 'system').partial_dependency(compile_args: true)
zlib = dependency('zlib', static: true, include_type: 'system')
meson.get_compiler('c').has_header('intel-pt.h', required: true)
valgrind = dependency('valgrind', version: '>= 3.19')

libdir = get_option('prefix') / get_option('libdir')
bindir = get_option('prefix') / get_option('bindir')
installed_engine_name = 'weir-engine'

# Debian's valgrind is a script that changes the environment, and then runs valgrind.bin.
fs = import('fs')
valgrind_launcher = valgrind.get_variable('prefix') / 'bin/valgrind'
if fs.exists(valgrind_launcher + '.bin')
  valgrind_launcher += '.bin'
endif

config = configuration_data()
config.set_quoted('WEIR_VERSION', meson.project_version())
config.set_quoted('SUPERVISOR_NAME', 'weir-supervisor')
config.set_quoted('INSTALLED_ENGINE_NAME', installed_engine_name)
config.set_quoted('VALGRIND_LAUNCHER', valgrind_launcher)
config.set_quoted('INSTALLED_LIBDIR', libdir)
config.set_quoted(
  'LIBDIR_FROM_BINDIR',
  run_command('realpath', '-ms', '--relative-to', bindir, libdir, check: true).stdout().strip(),
)
config.set_quoted('SANITIZER_REPORTS', meson.project_build_root() / 'sanitizer-reports')
configure_file(output: 'config.h', configuration: config)

includes = include_directories('.', 'include', 'src')

embed = find_program('scripts/embed.sh')

subdir('observer')
subdir('src/report')
subdir('src/policy')
subdir('src/sandbox')
subdir('src/instrument')
subdir('src/cve')
subdir('src/flow')
subdir('src/record')
subdir('src/cli')

# The programs and the unit tests link this, so they see more than the public header.
core = static_library(
  'weir-core',
  report_sources + policy_sources + client_sources + starting_sources + journal_sources + runner_sources,
  include_directories: includes,
  dependencies: [glib, json_c, libdw],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
core_dep = declare_dependency(
  link_with: core,
  include_directories: includes,
  dependencies: [glib, json_c],
)

supervision = static_library(
  'supervision',
  supervisor_sources,
  observer_embedded,
  dependencies: core_dep,
)
supervision_dep = declare_dependency(
  link_with: supervision,
  dependencies: [core_dep, dependency('threads')],
)

sanitizer_options = get_option('b_sanitize') == 'none' ? [] : files('tests/sanitizer_options.c')

cli_deps = [core_dep, sodium, assuan, libdw, zlib, dependency('threads')]
cli = static_library('weir-cli', cli_sources + flow_sources + record_sources, dependencies: cli_deps)
foreach name, sources : fronts
  executable(
    name,
    sources + sanitizer_options,
    link_with: cli,
    dependencies: cli_deps,
    install: true,
  )
endforeach

# Not in libexecdir: the shared library looks for it beside its own file.
executable(
  'weir-supervisor',
  supervisor_main + sanitizer_options,
  dependencies: supervision_dep,
  install: true,
  install_dir: get_option('libdir'),
)

shared_library(
  'weir',
  link_whole: core,
  dependencies: [glib, json_c],
  version: meson.project_version(),
  install: true,
)

# An archive ignores visibility. Merging the objects first lets the internal names be made local,
# so that they cannot clash with a host's.
merged = custom_target(
  input: core,
  output: 'merged.o',
  command: [find_program('ld'), '-r', '--whole-archive', '@INPUT@', '-o', '@OUTPUT@'],
)
localised = custom_target(
  input: merged,
  output: 'weir.o',
  command: [find_program('objcopy'), '--localize-hidden', '@INPUT@', '@OUTPUT@'],
)
static_library('weir', localised, install: true)

install_headers('include/weir/taint.h', 'include/weir/taintgrind.h', subdir: 'weir')
install_headers('include/weir/weir.h', subdir: 'weir')
import('pkgconfig').generate(
  name: 'weir',
  description: 'Run a Linux program and see what it touches',
  libraries: ['-L${libdir}', '-lweir'],
  # Not requires_private, which would make users of the shared library install GLib's headers.
  libraries_private: ['-lglib-2.0', '-lpcre2-8', '-ljson-c', '-lm', '-pthread'],
)

datadir = get_option('datadir')
install_data('data/policy.schema.json', 'data/report.schema.json', install_dir: datadir / 'weir')
install_data(
  'data/gravelbox_config.json',
  'data/gravelbox_config.sig',
  'data/syscalldef.json',
  install_dir: datadir / 'weir',
)
install_data('data/weir.bash', rename: 'weir', install_dir: datadir / 'bash-completion/completions')
install_data(
  'data/gravelbox.bash',
  'data/taintgrind.bash',
  rename: ['gravelbox', 'taintgrind'],
  install_dir: datadir / 'bash-completion/completions',
)
install_data('LICENSE', 'data/libsodium.LICENSE', install_dir: datadir / 'doc/weir')
install_data('README.md', install_dir: datadir / 'doc/weir')
install_subdir('docs', install_dir: datadir / 'doc/weir', exclude_directories: 'man')

if get_option('engine')
  subdir('engine')
endif
subdir('examples/targets')
subdir('docs/man')
subdir('tests/unit')

# The tests and the benchmark drive the runner through this.
executable(
  'run_inputs',
  files('tests/drivers/run_inputs.c') + sanitizer_options,
  dependencies: core_dep,
)
