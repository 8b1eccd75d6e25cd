policy_sources = files(
  'address.c',
  'canonical.c',
  'expand.c',
  'file.c',
  'json_tree.c',
  'nearest.c',
  'policy.c',
  'quantity.c',
  'rights.c',
  'scopes.c',
)
