/* The results folder, which holds only logs, and weir's own folder beside it. */
#pragma once

#include "cve/claim.h"
#include "cve/entry.h"

/* What weir knows of a job and a log has no place for. A figure that is not known is 0. */
typedef struct {
    double wall_ms;
    double cpu_ms;
    double max_rss_kb;
    double lines;        /* of the unpatched code */
    const char *version; /* the tool's, interned; or NULL */
} Facts;

typedef struct {
    char *results;
    char *own;
    char *scratch; /* this process's, between store_begin and store_free */
    Claim *claim;
} Store;

Store *store_new(const char *results);
/* Makes the folders, and removes the scratch folders of processes that are gone. The new one
 * becomes this process's TMPDIR, so that nothing is left anywhere else however it ends. */
bool store_begin(Store *store, WeirError **error);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

Claim *store_claim_job(const Store *store, const char *tool, const Entry *entry, WeirError **error);

char *store_log_path(const Store *store, const char *tool, const Entry *entry, SideName side);
/* The runs in the log that store_put_log writes, without their alerts. */
GPtrArray *store_get_log(const Store *store, const char *tool, const Entry *entry, SideName side);
bool store_put_log(const Store *store, const char *tool, const Entry *entry, SideName side,
                   const GPtrArray *runs, WeirError **error);

char *store_output_path(const Store *store, const char *tool, const Entry *entry);
Facts store_get_facts(const Store *store, const char *tool, const Entry *entry);
bool store_put_job(const Store *store, const char *tool, const Entry *entry, const Facts *facts,
                   const GString *output, WeirError **error);
