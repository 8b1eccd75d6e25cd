engine_sources = files(
  'accesses.c',
  'addresses.c',
  'allocator.c',
  'bequests.c',
  'bits.c',
  'blame.c',
  'bounds.c',
  'branch_channel.c',
  'branch_code.c',
  'branch_instrument.c',
  'branch_packets.c',
  'branch_snapshot.c',
  'branches.c',
  'callers.c',
  'checks.c',
  'code.c',
  'compares.c',
  'crashes.c',
  'conduits.c',
  'debuginfo.c',
  'descriptors.c',
  'disguise.c',
  'emit.c',
  'faults.c',
  'fitting.c',
  'flags.c',
  'formula_algebra.c',
  'formula_cells.c',
  'formula_events.c',
  'formula_helpers.c',
  'formula_lookups.c',
  'formula_nodes.c',
  'formula_operators.c',
  'formula_plan.c',
  'formula_searches.c',
  'formula_smt2.c',
  'formula_steps.c',
  'formula_strings.c',
  'frames.c',
  'guesses.c',
  'heap.c',
  'host.c',
  'inflows.c',
  'inputs.c',
  'instrument.c',
  'interpreters.c',
  'journal.c',
  'kernel.c',
  'labels.c',
  'lanes.c',
  'last_words.c',
  'lessons.c',
  'lifting.c',
  'main.c',
  'mappings.c',
  'memory.c',
  'modules.c',
  'opaque.c',
  'origins.c',
  'outputs.c',
  'own_code.c',
  'pages.c',
  'passages.c',
  'patterns.c',
  'peers.c',
  'pipes.c',
  'plan.c',
  'process.c',
  'program.c',
  'requests.c',
  'rewind.c',
  'rlimits.c',
  'routines.c',
  'rules.c',
  'sandboxes.c',
  'scanning.c',
  'server.c',
  'set_nodes.c',
  'sets.c',
  'shadow.c',
  'signals.c',
  'sinks.c',
  'sites.c',
  'sources.c',
  'statements.c',
  'steps.c',
  'stores.c',
  'streams.c',
  'supervisor.c',
  'threads.c',
  'trace.c',
  'trace_helpers.c',
  'trace_instrument.c',
  'trace_lines.c',
  'trace_log.c',
  'trace_names.c',
  'trace_symbols.c',
  'traffic.c',
  'transfers.c',
  'turns.c',
  'values.c',
)

# Functions of Valgrind's core whose callers get a __wrap_ function of the engine's instead.
wrapped = [
  'LibVEX_Translate',
  'disInstr_AMD64',
  'disInstr_X86',
  'do_iropt_BB',
  'vgModuleLocal_get_linux_syscall_entry',
  'vgModuleLocal_new_dwarf3_reader',
  'vgModuleLocal_read_debuginfo_dwarf3',
  'vgModuleLocal_symerr',
  'vgPlain_assert_fail',
  'vgPlain_check_executable',
  'vgPlain_client_exit',
  'vgPlain_debugLog',
  'vgPlain_di_notify_mmap',
  'vgPlain_disp_run_translations',
  'vgPlain_do_syscall',
  'vgPlain_exit',
  'vgPlain_find_executable',
  'vgPlain_kill_self',
  'vgPlain_make_coredump',
  'vgPlain_mkstemp',
  'vgPlain_nuke_all_threads_except',
  'vgPlain_sigaction',
  'vgPlain_sigframe_create',
  'vgPlain_sigframe_destroy',
  'vgPlain_synth_sigill',
  'vgPlain_translate',
  'vgPlain_tt_tc_do_chaining',
  'vgPlain_unlink',
  'vgPlain_write',
]

valgrind_archives = valgrind.get_variable('libdir') / 'valgrind'
valgrind_files = valgrind.get_variable('prefix') / 'libexec/valgrind'
if not fs.is_dir(valgrind_files)
  valgrind_files = valgrind_archives
endif

# A tool has no libc, so nothing that sanitizes or hardens the other programs can apply.
engine_c_args = [
  '-fno-builtin',
  '-fno-pie',
  '-fno-sanitize=all',
  '-fno-stack-protector',
  '-fno-strict-aliasing',
  '-U_FORTIFY_SOURCE',
  '-DVGO_linux=1',
  '-isystem' + valgrind.get_variable('includedir'),
]
engine_link_args = [
  '-fno-sanitize=all',
  '-no-pie',
  '-nodefaultlibs',
  '-nostartfiles',
  '-static',
  '-Wl,--build-id=none',
  '-Wl,-Ttext-segment=' + valgrind.get_variable('valt_load_address'),
  '-Wl,-e,engine_entry',
  '-Wl,-u,_start',
]
foreach name : wrapped
  engine_link_args += '-Wl,--wrap=' + name
endforeach

engine_install_dir = get_option('libdir') / installed_engine_name

# With these links, the folder also serves as VALGRIND_LIB.
links = {'default.supp': valgrind_files / 'default.supp'}

foreach arch, width : {'amd64': '-m64', 'x86': '-m32'}
  platform = arch + '-linux'
  archive = valgrind_archives / 'lib@0@-' + platform + '.a'
  if arch == 'x86' and not fs.exists(archive.format('coregrind'))
    message('This Valgrind has no x86 libraries, so weir taint will not run 32-bit programs')
    continue
  endif

  executable(
    'weir-' + platform,
    engine_sources,
    include_directories: includes,
    c_args: engine_c_args + [
      width,
      '-DVGA_@0@=1'.format(arch),
      '-DVGP_@0@_linux=1'.format(arch),
      '-DVGPV_@0@_linux_vanilla=1'.format(arch),
    ],
    link_args: engine_link_args + [
      width,
      archive.format('coregrind'),
      archive.format('vex'),
      '-lgcc',
      archive.format('gcc-sup'),
    ],
    override_options: [
      'b_coverage=false',
      'b_lto=true',
      'b_pie=false',
      'b_sanitize=none',
      'optimization=2',
    ],
    install: true,
    install_dir: engine_install_dir,
  )

  preload = 'vgpreload_core-@0@.so'.format(platform)
  links += {'taintgrind-' + platform: 'weir-' + platform, preload: valgrind_files / preload}
endforeach

foreach name, target : links
  custom_target(output: name, command: ['ln', '-sfn', target, '@OUTPUT@'], build_by_default: true)
  install_symlink(name, pointing_to: target, install_dir: engine_install_dir)
endforeach

install_data('COPYING', rename: 'engine.COPYING', install_dir: datadir / 'doc/weir')
