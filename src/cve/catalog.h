/* The selected entries, with their runs. A damaged file is named, and the rest are read. */
#pragma once

#include "cve/selection.h"
#include "cve/settings.h"

typedef struct {
    GPtrArray *entries;
    GHashTable *by_id;
} Catalog;

typedef struct {
    const Selection *selection; /* NULL for all */
    bool allow_incomplete;
    bool no_sources;
} Choice;

Catalog *catalog_new(void);
Catalog *catalog_load(const Settings *settings, const Choice *choice, WeirError **error);
Catalog *catalog_import(const Settings *settings, const Choice *choice, const char *path,
                        WeirError **error);
void catalog_free(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_free)

/* The entry in object, or NULL after saying why not. place is printable. */
Entry *catalog_read_entry(const Settings *settings, json_object *object, const char *place);
/* Takes the entry, unless its id is there already. */
bool catalog_add(Catalog *catalog, Entry *entry);
Entry *catalog_find(const Catalog *catalog, const char *id);

/* Attaches the runs in the results folder. */
bool catalog_read_results(Catalog *catalog, const Settings *settings, bool with_alerts,
                          WeirError **error);
/* The ids of the tools that have a run, sorted. */
GPtrArray *catalog_tools(const Catalog *catalog);
void catalog_keep_tools(Catalog *catalog, const char *const *tools);
/* Renames tools and rules, and removes what else could name them. Maps new ids to the old. */
GHashTable *catalog_anonymize(Catalog *catalog);

void catalog_export(const Catalog *catalog, GString *out);
