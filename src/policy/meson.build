policy_sources = files(
  'address.c',
  'canonical.c',
  'policy.c',
  'rights.c',
  'scopes.c',
)
