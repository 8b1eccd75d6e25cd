/* GravelBox's configuration file, as a weir policy. */
#pragma once

#include "cli/trust.h"
#include "policy/policy.h"

typedef struct {
    WeirPolicy *policy;
    GPtrArray *files;    /* the paths of the config, its signature and its definitions */
    char *pinentry;      /* or NULL */
    char *password_hash; /* or NULL */
} GravelboxConfig;

void gravelbox_config_clear(GravelboxConfig *config);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GravelboxConfig, gravelbox_config_clear)

/* trust is NULL to check no signature. False after printing what is wrong. */
bool gravelbox_config_load(GravelboxConfig *config, const char *path, Trust *trust);
