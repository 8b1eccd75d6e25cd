/* The commands of 'weir cve' that only read: list, filter and validate. */
#include <stdlib.h>

#include "cli/cve_options.h"
#include "report/error.h"

static const Usage list_usage = {
    .name = "cve list",
    .operands = "SELECTOR...",
    .summary = "Print the id of each selected entry.",
    .examples = "Example:\n"
                "  weir cve list year:2020 CWE-79\n",
};

static const Usage filter_usage = {
    .name = "cve filter",
    .operands = "SELECTOR...",
    .summary = "Print the entries that both stdin's selectors and these select.",
    .examples = "Example:\n"
                "  weir cve list year:2020 | weir cve filter --invert-match CWE-79\n",
};

static const Usage validate_usage = {
    .name = "cve validate",
    .operands = "PATH...",
    .summary = "Check files, or those in a folder, against one of the benchmark's schemas.\n"
               "Exits with 1 if one is not valid.",
    .examples = "Example:\n"
                "  weir cve validate --schema BCVE CVEs\n",
};

int cve_list(char **argv)
{
    g_auto(CveOptions) options = {0};
    gboolean full = false;
    const GOptionEntry own[] = {OPTION_FLAG("full", &full, "Print each entry as JSON"),
                                G_OPTION_ENTRY_NULL};
    unsigned takes =
        TAKES_CONFIG | TAKES_ENTRIES | TAKES_SOURCES | TAKES_NO_SOURCES | TAKES_INCOMPLETE;
    if (!cve_parse(&options, &list_usage, takes, own, argv))
        return STATUS_WEIR_FAILED;

    g_autoptr(Catalog) catalog = cve_load_entries(&options, NULL);
    if (!catalog)
        return STATUS_WEIR_FAILED;
    FOR_EACH (const Entry, entry, catalog->entries) {
        g_autoptr(GString) text = g_string_new(full ? NULL : entry->id);
        g_autoptr(json_object) object = full ? entry_to_json(entry, true) : NULL;
        if (full)
            document_append(text, object, 0);
        puts(text->str);
    }
    return cve_finish(EXIT_SUCCESS);
}

int cve_filter(char **argv)
{
    g_auto(CveOptions) options = {0};
    gboolean invert = false;
    const GOptionEntry own[] = {
        OPTION_FLAG("invert-match", &invert, "Print those of stdin's that these do not select"),
        G_OPTION_ENTRY_NULL};
    if (!cve_parse(&options, &filter_usage, TAKES_CONFIG | TAKES_ENTRIES, own, argv) ||
        !cve_load_selection(&options))
        return STATUS_WEIR_FAILED;

    g_autoptr(WeirError) error = NULL;
    g_autoptr(Selection) filter = g_steal_pointer(&options.selection);
    options.selection = selection_parse((const char *[]){"-", NULL}, &error);
    if (!options.selection)
        return cli_fail(error);

    g_autoptr(Catalog) catalog = cve_load_entries(&options, NULL);
    if (!catalog)
        return STATUS_WEIR_FAILED;
    FOR_EACH (const Entry, entry, catalog->entries) {
        if (selection_matches(filter, entry) != (bool)invert)
            puts(entry->id);
    }
    return cve_finish(EXIT_SUCCESS);
}

static const char *const schema_names[] = {"BCVE", "Log", "Config", "Export", NULL};
enum { SCHEMA_EXPORT = SCHEMA_CONFIG + 1 };

typedef struct {
    int schema;
    const char *path;
    unsigned files;
    unsigned invalid;
    bool has_fault; /* in this file */
} Validation;

static void check_value(Validation *validation, json_object *value, Schema schema,
                        const char *place)
{
    g_autofree char *fault = schema_fault(value, schema, true);

    if (!fault && schema == SCHEMA_ENTRY) {
        g_autoptr(Entry) entry = entry_from_json(value);
        fault = entry_hazard(entry);
    }
    if (fault)
        cli_say("%s: %s%s", shown(validation->path), place, fault);
    validation->has_fault |= fault != NULL;
}

static void check_item(json_object *item, size_t index, void *data)
{
    g_autofree char *place = g_strdup_printf("[%zu]: ", index);

    check_value(data, item, SCHEMA_ENTRY, place);
}

static void check_file(Validation *validation, const char *path, bool was_found)
{
    g_autoptr(WeirError) error = NULL;
    g_autoptr(json_object) value = NULL;

    validation->path = path;
    validation->has_fault = false;
    if (was_found && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        error_set(&error, WEIR_STEP_READ, path, 0, "not a regular file");
    else if (validation->schema == SCHEMA_EXPORT)
        document_read_list(path, check_item, validation, &error);
    else if ((value = document_read(path, &error)))
        check_value(validation, value, validation->schema, "");
    if (error)
        cli_fail(error);
    validation->files++;
    validation->invalid += error || validation->has_fault;
}

int cve_validate(char **argv)
{
    g_auto(CveOptions) options = {0};
    g_autofree char *schema = NULL;
    const GOptionEntry own[] = {
        OPTION_TEXT("schema", &schema, "BCVE (an entry), Log, Export or Config", "NAME"),
        G_OPTION_ENTRY_NULL};
    if (!cve_parse(&options, &validate_usage, 0, own, argv))
        return STATUS_WEIR_FAILED;

    Validation validation = {.schema = schema_find_word(schema_names, schema)};
    if (validation.schema < 0)
        return cli_misuse(&validate_usage, "--schema takes BCVE, Log, Export or Config");
    if (!*options.operands)
        return cli_misuse(&validate_usage, "no file given");
    for (char **path = options.operands; *path; path++) {
        g_autoptr(GPtrArray) inside = document_list_folder(*path, NULL);
        for (guint i = 0; inside && i < inside->len; i++)
            check_file(&validation, inside->pdata[i], true);
        if (!inside)
            check_file(&validation, *path, false);
    }
    if (validation.invalid) {
        cli_say("%u of %u not valid", validation.invalid, validation.files);
        return EXIT_FAILURE;
    }
    printf("%u file%s valid\n", validation.files, validation.files == 1 ? " is" : "s are");
    return cve_finish(EXIT_SUCCESS);
}
