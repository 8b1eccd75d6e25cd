cve_sources = files(
  'catalog.c',
  'checkout.c',
  'child.c',
  'claim.c',
  'code.c',
  'document.c',
  'driver_c.c',
  'driver_codeql.c',
  'driver_hunt.c',
  'driver_js.c',
  'driver_sarif.c',
  'entry.c',
  'family.c',
  'grid.c',
  'install.c',
  'job.c',
  'outside.c',
  'pool.c',
  'reach.c',
  'render.c',
  'render_html.c',
  'render_text.c',
  'samples.c',
  'sarif_reader.c',
  'schema.c',
  'score.c',
  'selection.c',
  'server.c',
  'settings.c',
  'slurm.c',
  'store.c',
  'tool.c',
  'totals.c',
  'trail.c',
  'unit.c',
)

cve_sources += custom_target(
  input: ['benchmark.css', 'benchmark.js'],
  output: 'cve_page_files.c',
  command: [embed, 'cve_page_files', meson.current_source_dir(), '@INPUT@'],
  capture: true,
)

examples = meson.project_source_root() / 'examples'
sample_files = [examples / 'parsers/input.h']
foreach folder, names : {
  'cve': ['label', 'ticket'],
  'parsers': ['archive', 'echo', 'journal', 'markup', 'settings'],
}
  foreach name : names
    sample_files += [examples / folder / name + '.c', examples / folder / 'seeds' / name / 'seed']
  endforeach
endforeach
foreach name : ['archiver', 'options', 'pages']
  sample_files += examples / 'cve' / name + '.js'
endforeach

cve_sources += custom_target(
  input: sample_files,
  output: 'sample_files.c',
  command: [embed, 'sample_files', examples, '@INPUT@'],
  capture: true,
)
