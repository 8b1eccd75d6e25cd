#include "cve/settings.h"

#include <string.h>

#include "cve/schema.h"
#include "policy/json_tree.h"
#include "report/error.h"
#include "report/forms.h"

static const struct {
    const char *key;
    const char *usual;
} places[PLACES] = {
    {"bcves", "CVEs"},
    {"sources", "work/sources"},
    {"results", "work/results"},
    {"reports", "work/reports"},
    {"export", "work/export/export.json"},
    {"canonical-repositories-root", "https://github.com/ossf-cve-benchmark"},
};

const char *settings_key(Place place)
{
    return places[place].key;
}

void settings_set_place(Settings *settings, Place place, const char *path)
{
    g_free(settings->places[place]);
    settings->places[place] =
        place == PLACE_ARCHIVE ? g_strdup(path) : g_canonicalize_filename(path, NULL);
}

static Settings *settings_new(const char *file, Say *say)
{
    Settings *settings = g_new0(Settings, 1);

    settings->file = file ? g_canonicalize_filename(file, NULL) : NULL;
    settings->root = file ? g_path_get_dirname(settings->file) : g_get_current_dir();
    settings->tools = json_object_new_object();
    settings->invalid_tools = json_object_new_object();
    settings->say = say;
    for (Place place = 0; place < PLACE_ARCHIVE; place++)
        settings->places[place] = g_build_filename(settings->root, places[place].usual, NULL);
    settings->places[PLACE_ARCHIVE] = g_strdup(places[PLACE_ARCHIVE].usual);
    return settings;
}

void settings_free(Settings *settings)
{
    for (Place place = 0; place < PLACES; place++)
        g_free(settings->places[place]);
    json_object_put(settings->tools);
    json_object_put(settings->invalid_tools);
    g_free(settings->root);
    g_free(settings->file);
    g_free(settings);
}

/* What the schema says of one member, wherever it belongs. */
static char *fault_of(const char *key, json_object *value)
{
    g_autoptr(json_object) config = json_object_new_object();

    put(config, key, json_object_get(value));
    return schema_fault(config, SCHEMA_CONFIG, true);
}

static char *fault_of_tool(const char *id, json_object *tool)
{
    g_autoptr(json_object) tools = json_object_new_object();

    put(tools, id, json_object_get(tool));
    return fault_of("tools", tools);
}

static json_object *take_tool(Settings *settings, const char *name, const char *id,
                              json_object *given)
{
    static const char *const keys[] = {"bin", "args", "timeout", "options"};
    g_autoptr(json_object) tool = json_object_new_object();

    put_list(tool, "args");
    put_number(tool, "timeout", DEFAULT_TIMEOUT_MS);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (get(given, keys[i]))
            put(tool, keys[i], json_object_get(get(given, keys[i])));
    }

    g_autofree char *fatal = fault_of_tool(id, tool);
    g_autofree char *fault = fault_of_tool(id, given);
    if (fault)
        settings->say("%s: %s%s", shown(name), fault, fatal ? "; this tool is left out" : "");
    if (fatal)
        put_flag(settings->invalid_tools, id, true);
    return fatal ? NULL : put(settings->tools, id, g_steal_pointer(&tool));
}

static void take_tools(Settings *settings, const char *name, json_object *tools)
{
    const char *last_id = NULL;
    json_object *last = NULL;

    json_object_object_foreach(tools, id, given)
    {
        /* The benchmark's own manual has a sample with a brace that closes too early. */
        if (g_str_equal(id, "options") && !get(given, "bin") && last && !get(last, "options")) {
            settings->say("%s: warning: 'options' is beside the tool '%s' and belongs inside it; "
                          "it is taken as that tool's",
                          shown(name), shown(last_id));
            put(last, "options", json_object_get(given));
        } else {
            last = take_tool(settings, name, id, given);
            last_id = id;
        }
    }
}

static bool take_config(Settings *settings, json_object *config, const char *name,
                        WeirError **error)
{
    if (!json_object_is_type(config, json_type_object))
        return error_set(error, WEIR_STEP_READ, name, 0, "a config must be a JSON object");

    json_object_object_foreach(config, key, value)
    {
        if (g_str_equal(key, "tools") && json_object_is_type(value, json_type_object)) {
            take_tools(settings, name, value);
            continue;
        }
        g_autofree char *fault = fault_of(key, value);
        if (fault)
            settings->say("%s: %s; it is ignored", shown(name), fault);
    }
    for (Place place = 0; place < PLACES; place++) {
        const char *path = get_text(config, places[place].key);
        if (path && !*path)
            return error_set(error, WEIR_STEP_READ, name, 0, "'%s' is empty", places[place].key);
        if (path)
            settings_set_place(settings, place, path);
    }
    return true;
}

Settings *settings_load(const char *file, Say *say, WeirError **error)
{
    if (!file && g_file_test("config.json", G_FILE_TEST_EXISTS))
        file = "config.json";

    g_autoptr(Settings) settings = settings_new(file, say);
    g_autoptr(json_object) config = file ? document_read(file, error) : NULL;
    return !file || (config && take_config(settings, config, file, error))
               ? g_steal_pointer(&settings)
               : NULL;
}

Settings *settings_from_json(json_object *config, const char *name, Say *say, WeirError **error)
{
    g_autoptr(Settings) settings = settings_new(get_text(config, "config-file"), say);

    return take_config(settings, config, name, error) ? g_steal_pointer(&settings) : NULL;
}

json_object *settings_to_json(const Settings *settings)
{
    json_object *config = json_object_new_object();
    json_object *tools = NULL;

    put_text(config, "config-file", settings->file);
    for (Place place = 0; place < PLACES; place++)
        put_text(config, places[place].key, settings->places[place]);
    json_object_deep_copy(settings->tools, &tools, NULL);
    put(config, "tools", tools);
    return config;
}

static const JsonNode *find_member(const JsonNode *object, const char *key)
{
    const JsonNode *found = NULL;

    FOR_EACH (const JsonNode, member, object->items) {
        if (g_str_equal(json_tree_text(member->key), key))
            found = member;
    }
    return found;
}

/* The node is in text, and depth is that of its members. */
static GString *set_member(const char *text, const JsonNode *object, const char *key,
                           json_object *value, int depth)
{
    const JsonNode *old = find_member(object, key);
    GString *out = g_string_new_len(text, (old ? old->at : object->at + 1) - text);

    if (!old) {
        g_string_append_printf(out, "\n%*s", 2 * depth, "");
        json_append_string(out, key);
        g_string_append(out, ": ");
    }
    document_append(out, value, depth);
    if (!old && object->items->len)
        g_string_append_c(out, ',');
    else if (!old)
        g_string_append_printf(out, "\n%*s", 2 * (depth - 1), "");
    return g_string_append(out, old ? old->end : object->at + 1);
}

bool settings_write_tool(const char *file, const char *id, json_object *tool, WeirError **error)
{
    g_autofree char *text = g_file_test(file, G_FILE_TEST_EXISTS)
                                ? document_text(file, DOCUMENT_MIB, error)
                                : g_strdup("{}\n");
    g_autoptr(JsonNode) root = text ? json_tree_parse(file, text, error) : NULL;
    if (!root)
        return false;

    const JsonNode *tools = find_member(root, "tools");
    g_autoptr(json_object) fresh = json_object_new_object();
    put(fresh, id, json_object_get(tool));
    g_autoptr(GString) edited = tools && tools->type == json_type_object
                                    ? set_member(text, tools, id, tool, 2)
                                    : set_member(text, root, "tools", fresh, 1);
    return document_save_text(file, edited, error);
}
