policy_sources = files('scopes.c')
