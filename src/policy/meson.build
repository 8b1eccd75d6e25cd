policy_sources = files(
  'address.c',
  'canonical.c',
  'file.c',
  'nearest.c',
  'policy.c',
  'quantity.c',
  'rights.c',
  'scopes.c',
)
