#include "cve/catalog.h"

#include <errno.h>

#include "report/error.h"
#include "report/footprint.h"

Catalog *catalog_new(void)
{
    Catalog *catalog = g_new(Catalog, 1);

    catalog->entries = g_ptr_array_new_with_free_func((GDestroyNotify)entry_free);
    catalog->by_id = g_hash_table_new(g_str_hash, g_str_equal);
    return catalog;
}

void catalog_free(Catalog *catalog)
{
    g_hash_table_unref(catalog->by_id);
    g_ptr_array_unref(catalog->entries);
    g_free(catalog);
}

Entry *catalog_find(const Catalog *catalog, const char *id)
{
    return id ? g_hash_table_lookup(catalog->by_id, id) : NULL;
}

bool catalog_add(Catalog *catalog, Entry *entry)
{
    if (catalog_find(catalog, entry->id)) {
        entry_free(entry);
        return false;
    }
    g_ptr_array_add(catalog->entries, entry);
    return g_hash_table_insert(catalog->by_id, (void *)entry->id, entry);
}

static bool passes(const Settings *settings, json_object *value, Schema schema, const char *place)
{
    g_autofree char *fault = schema_fault(value, schema, false);

    if (fault)
        settings->say("%s: %s; %s", place, fault, settings->lenient ? "used anyway" : "skipped");
    return !fault || settings->lenient;
}

Entry *catalog_read_entry(const Settings *settings, json_object *object, const char *place)
{
    if (!passes(settings, object, SCHEMA_ENTRY, place))
        return NULL;

    g_autoptr(Entry) entry = entry_from_json(object);
    g_autofree char *hazard = entry_hazard(entry);
    if (hazard) {
        settings->say("%s: %s; skipped", place, hazard);
        return NULL;
    }
    entry_place(entry, settings->places[PLACE_SOURCES]);
    return g_steal_pointer(&entry);
}

typedef struct {
    Catalog *catalog;
    const Settings *settings;
    const Choice *choice;
    const char *import; /* its path, or NULL */
} Loader;

static void take_entry(const Loader *loader, json_object *object, const char *place)
{
    const Choice *choice = loader->choice;
    g_autoptr(Entry) entry = catalog_read_entry(loader->settings, object, place);

    if (!entry || !(loader->import || choice->allow_incomplete || entry_is_complete(entry)) ||
        (choice->selection && !selection_matches(choice->selection, entry)))
        return;
    if (!loader->import)
        entry_pad_cwes(entry);
    for (Side *side = entry->sides; side < entry->sides + SIDES; side++) {
        if (choice->no_sources)
            side->directory = NULL;
        if (choice->no_sources || !loader->import)
            side->named_directory = side->directory;
    }

    const char *id = entry->id;
    if (!catalog_add(loader->catalog, g_steal_pointer(&entry)))
        loader->settings->say("%s: %s is there twice; this one is skipped", place, id);
}

static json_object *read_or_say(const Settings *settings, const char *path)
{
    g_autoptr(WeirError) error = NULL;
    json_object *value = document_read_found(path, &error);

    if (!value)
        settings->say("%s; skipped", error->message);
    return value;
}

Catalog *catalog_load(const Settings *settings, const Choice *choice, WeirError **error)
{
    const char *folder = settings->places[PLACE_ENTRIES];
    if (!g_file_test(folder, G_FILE_TEST_EXISTS)) {
        error_set(error, WEIR_STEP_READ, folder, 0,
                  "no such folder of entries; run 'weir cve init', or name one with --bcves");
        return NULL;
    }

    g_autoptr(GPtrArray) paths = document_list_folder(folder, error);
    if (!paths)
        return NULL;

    Loader loader = {catalog_new(), settings, choice, NULL};
    FOR_EACH (const char, path, paths) {
        g_autoptr(json_object) object = read_or_say(settings, path);
        g_autofree char *place = weir_printable(path);
        if (object)
            take_entry(&loader, object, place);
    }
    return loader.catalog;
}

static void take_imported(json_object *item, size_t index, void *data)
{
    const Loader *loader = data;
    g_autofree char *place = g_strdup_printf("%s: [%zu]", shown(loader->import), index);

    take_entry(loader, item, place);
}

Catalog *catalog_import(const Settings *settings, const Choice *choice, const char *path,
                        WeirError **error)
{
    g_autoptr(Catalog) catalog = catalog_new();
    Loader loader = {catalog, settings, choice, path};

    return document_read_list(path, take_imported, &loader, error) ? g_steal_pointer(&catalog)
                                                                   : NULL;
}

static void attach_log(Catalog *catalog, const Settings *settings, const char *path,
                       bool with_alerts)
{
    g_autoptr(json_object) log = read_or_say(settings, path);
    g_autofree char *place = weir_printable(path);
    if (!log || !passes(settings, log, SCHEMA_LOG, place))
        return;

    FOR_ITEMS (run, get(log, "runs")) {
        Entry *entry = catalog_find(catalog, get_text(run, "CVE"));
        if (!entry)
            continue;
        SideName side = entry_side_of(entry, get_text(run, "commit"));
        if (side == SIDES) {
            settings->say("%s: runs[%zu] is of neither commit of %s; skipped", place, run_index,
                          entry->id);
            continue;
        }
        if (!with_alerts)
            json_object_object_del(run, "alerts");
        g_ptr_array_add(entry->sides[side].runs, tool_run_from_json(run));
    }
}

bool catalog_read_results(Catalog *catalog, const Settings *settings, bool with_alerts,
                          WeirError **error)
{
    const char *folder = settings->places[PLACE_RESULTS];
    if (!g_file_test(folder, G_FILE_TEST_EXISTS))
        return true;

    g_autoptr(GPtrArray) paths = document_list_folder(folder, error);
    if (!paths)
        return false;
    FOR_EACH (const char, path, paths) {
        if (!g_str_equal(path_last_name(path), ".weir"))
            attach_log(catalog, settings, path, with_alerts);
    }
    return true;
}

GPtrArray *catalog_tools(const Catalog *catalog)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *tools = g_ptr_array_new();

    FOR_EACH (const Entry, entry, catalog->entries) {
        for (SideName side = PRE; side < SIDES; side++) {
            FOR_EACH (const ToolRun, run, entry->sides[side].runs) {
                if (g_hash_table_add(seen, (void *)run->tool))
                    g_ptr_array_add(tools, (void *)run->tool);
            }
        }
    }
    g_ptr_array_sort(tools, compare_texts);
    return tools;
}

void catalog_keep_tools(Catalog *catalog, const char *const *tools)
{
    FOR_EACH (const Entry, entry, catalog->entries) {
        for (SideName side = PRE; side < SIDES; side++) {
            GPtrArray *runs = entry->sides[side].runs;
            for (guint i = runs->len; i-- > 0;) {
                if (!g_strv_contains(tools, ((const ToolRun *)runs->pdata[i])->tool))
                    g_ptr_array_remove_index(runs, i);
            }
        }
    }
}

static const char *alias_of(GHashTable *aliases, const char *kind, const char *name)
{
    if (!g_hash_table_contains(aliases, name)) {
        g_autofree char *alias = g_strdup_printf("%s-%u", kind, g_hash_table_size(aliases));
        g_hash_table_insert(aliases, (void *)name, (void *)g_intern_string(alias));
    }
    return g_hash_table_lookup(aliases, name);
}

GHashTable *catalog_anonymize(Catalog *catalog)
{
    g_autoptr(GHashTable) tools = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) rules = g_hash_table_new(NULL, NULL);
    GHashTable *real_names = g_hash_table_new(NULL, NULL);

    FOR_EACH (const Entry, entry, catalog->entries) {
        for (int side = POST; side >= PRE; side--) {
            FOR_EACH (ToolRun, run, entry->sides[side].runs) {
                const char *alias = alias_of(tools, "tool", run->tool);
                g_hash_table_insert(real_names, (void *)alias, (void *)run->tool);
                run->tool = alias;
                g_clear_pointer(&run->reproduction, g_free);
                FOR_EACH (Alert, alert, run->alerts) {
                    alert->rule = alias_of(rules, "rule", alert->rule);
                    alert->url = NULL;
                }
            }
        }
    }
    return real_names;
}

void catalog_export(const Catalog *catalog, GString *out)
{
    g_string_append_c(out, '[');
    FOR_EACH (const Entry, entry, catalog->entries) {
        g_autoptr(json_object) object = entry_to_json(entry, true);
        g_string_append(out, entry_index ? "," : "");
        document_append(out, object, COMPACT);
    }
    g_string_append_c(out, ']');
}
