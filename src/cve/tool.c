#include "cve/tool.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cve/reach.h"
#include "policy/nearest.h"
#include "policy/policy.h"
#include "policy/quantity.h"
#include "report/error.h"

const Driver *const drivers[] = {
    &driver_clang,      &driver_clang_tidy, &driver_codeql, &driver_cppcheck,
    &driver_eslint,     &driver_flawfinder, &driver_gcc,    &driver_ideal,
    &driver_nodejsscan, &driver_sarif,      &driver_hunt,   NULL,
};

const Driver *driver_find(const char *name)
{
    const Driver *const *driver = drivers;

    while (*driver && g_strcmp0((*driver)->name, name) != 0)
        driver++;
    return *driver;
}

GPtrArray *driver_names(void)
{
    GPtrArray *names = g_ptr_array_new_null_terminated(0, NULL, true);

    for (const Driver *const *driver = drivers; *driver; driver++)
        g_ptr_array_add(names, (void *)(*driver)->name);
    return names;
}

json_object *driver_config(const Driver *driver, const char *weir)
{
    json_object *config = json_object_new_object();

    put_text(config, "bin", weir);
    json_object *args = put_list(config, "args");
    put_text(args, NULL, "cve");
    put_text(args, NULL, "driver");
    put_text(args, NULL, driver->name);
    return config;
}

/* The built-in driver that does the work of one of the benchmark's own scripts, or NULL. */
static const Driver *find_counterpart(const char *script)
{
    for (const Driver *const *driver = drivers; script && *driver; driver++) {
        const char *name = (*driver)->name;
        g_autofree char *ending = g_strdup_printf("contrib/tools/%s/src/%s.js", name, name);
        if (g_str_has_suffix(script, ending))
            return *driver;
    }
    return NULL;
}

static bool choose_driver(Tool *tool, const Settings *settings, WeirError **error)
{
    json_object *args = get(tool->config, "args");
    const char *first = as_text(item_of(args, 0));
    const Driver *counterpart = find_counterpart(first);

    if (length_of(args) == 3 && g_str_equal(first, "cve") &&
        g_str_equal(as_text(item_of(args, 1)), "driver")) {
        const char *name = as_text(item_of(args, 2));
        tool->driver = driver_find(name);
        return tool->driver ||
               error_set(error, WEIR_STEP_DESCRIBE, tool->id, 0,
                         "no driver is called '%s'; 'weir cve tools' lists them", shown(name));
    }
    if (counterpart && access(first, F_OK) != 0) {
        settings->say("%s: %s is not there, so the built-in %s driver is used", shown(tool->id),
                      shown(first), counterpart->name);
        tool->driver = counterpart;
    }
    tool->needs_sources = !counterpart || !counterpart->without_sources;
    return true;
}

static bool refuse_id(const Settings *settings, const char *id, WeirError **error)
{
    g_autoptr(GPtrArray) names = driver_names();
    bool is_close = false;

    json_object_object_foreach(settings->tools, key, unused)
    {
        g_ptr_array_add(names, key);
    }
    const char *nearest = nearest_word(id, (const char *const *)names->pdata, &is_close);
    if (is_close)
        return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0,
                         "no tool is called '%s'; did you mean '%s'?", shown(id), shown(nearest));
    return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0,
                     "no tool is called '%s'; add it to %s, or see 'weir cve tools'", shown(id),
                     settings->file ? shown(settings->file) : "a config.json");
}

Tool *tool_new(const Settings *settings, const char *id, const Driver *driver, WeirError **error)
{
    if (!driver && get(settings->invalid_tools, id)) {
        error_set(error, WEIR_STEP_DESCRIBE, settings->file, 0, "the tool '%s' is not valid",
                  shown(id));
        return NULL;
    }

    g_autoptr(Tool) tool = g_new(Tool, 1);
    json_object *config = get(settings->tools, id);

    *tool = (Tool){
        .id = g_intern_string(id),
        .driver = driver || config ? driver : driver_find(id),
        .config = json_object_get(config),
        .options = get(config, "options"),
        .seconds =
            CLAMP(get_number(config, "timeout", DEFAULT_TIMEOUT_MS) / 1000, 0, MOST_TOOL_SECONDS),
        .readable = g_ptr_array_new_with_free_func(g_free),
    };
    g_mutex_init(&tool->lock);
    if (!tool->driver &&
        !(config ? choose_driver(tool, settings, error) : refuse_id(settings, id, error)))
        return NULL;

    json_object *sources = get(get(tool->options, "weir"), "sources");
    if (tool->driver)
        tool->needs_sources = !tool->driver->without_sources;
    else if (sources)
        tool->needs_sources = json_object_get_boolean(sources);
    return g_steal_pointer(&tool);
}

void tool_free(Tool *tool)
{
    g_mutex_clear(&tool->lock);
    g_ptr_array_unref(tool->readable);
    json_object_put(tool->memo);
    json_object_put(tool->information);
    json_object_put(tool->config);
    g_free(tool->program);
    g_free(tool);
}

bool tool_find_program(Tool *tool, const char *name, WeirError **error)
{
    g_autofree char *found = g_find_program_in_path(name);

    if (!found && tool->driver && tool->driver->install)
        return error_set(error, WEIR_STEP_EXECUTE, name, 0, "not found; see 'weir cve install %s'",
                         tool->driver->name);
    if (!found)
        return error_set(error, WEIR_STEP_EXECUTE, name, 0, "not found, or not executable");
    tool->program = g_canonicalize_filename(found, NULL);
    reach_installation(tool->readable, tool->program);
    return true;
}

/* A lone string counts as a list of one. */
static const char *nth_text(json_object *value, size_t index)
{
    return as_text(index == 0 && as_text(value) ? value : item_of(value, index));
}

static bool check_limits(Tool *tool, WeirError **error)
{
    static const char *const keys[] = {"network", "read", "write", "memory", "sources", NULL};
    json_object *own = get(tool->options, "weir");
    if (!own)
        return true;
    if (!json_object_is_type(own, json_type_object))
        return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0, "options.weir: expected an object");

    json_object_object_foreach(own, key, value)
    {
        bool is_flag = json_object_is_type(value, json_type_boolean);
        bool is_texts = as_text(value) || json_object_is_type(value, json_type_array);
        FOR_ITEMS (item, value)
            is_texts &= as_text(item) != NULL;

        const char *fault = NULL;
        uint64_t bytes = 0;
        if (!g_strv_contains(keys, key))
            fault = "unknown; the keys are network, read, write, memory and sources";
        else if (g_str_equal(key, "memory"))
            fault = as_text(value) && quantity_parse_size(as_text(value), &bytes)
                        ? NULL
                        : "expected " SIZE_FORM ", as a string";
        else if (g_str_equal(key, "sources"))
            fault = is_flag ? NULL : "expected true or false";
        else if (!is_texts && !(is_flag && g_str_equal(key, "network")))
            fault = "expected a list of strings";
        if (fault)
            return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0, "options.weir.%s: %s", shown(key),
                             fault);
        tool->memory = tool->memory ? tool->memory : bytes;
    }
    return true;
}

WeirPolicy *tool_policy(const Tool *tool, WeirError **error)
{
    g_autoptr(WeirPolicy) policy = weir_policy_new();
    json_object *own = get(tool->options, "weir");
    json_object *network = get(own, "network");
    const char *text;

    /* Half of the machine's, so that a runaway ends before the kernel has to choose. */
    uint64_t usual = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
    weir_policy_limit_memory(policy, tool->memory ? tool->memory : usual);
    if (tool->driver && tool->driver->needs_semaphores)
        weir_policy_allow_writing(policy, "/dev/shm");
    FOR_EACH (const char, path, tool->readable)
        weir_policy_allow_reading(policy, path);
    for (size_t i = 0; (text = nth_text(get(own, "read"), i)); i++)
        weir_policy_allow_reading(policy, text);
    for (size_t i = 0; (text = nth_text(get(own, "write"), i)); i++)
        weir_policy_allow_writing(policy, text);
    if (json_object_is_type(network, json_type_boolean) && json_object_get_boolean(network)) {
        weir_policy_allow_connect(policy, "*:*", NULL);
        weir_policy_allow_listen(policy, "*", NULL);
    }
    for (size_t i = 0; (text = nth_text(network, i)); i++) {
        if (!weir_policy_allow_connect(policy, text, error))
            return NULL;
    }
    return g_steal_pointer(&policy);
}

static bool prepare_outside(Tool *tool, WeirError **error)
{
    FOR_ITEMS (argument, get(tool->config, "args")) {
        const char *word = as_text(argument);
        const char *value = strchr(word, '=');
        reach_installation(tool->readable, *word == '-' && value ? value + 1 : word);
    }
    return tool_find_program(tool, get_text(tool->config, "bin"), error);
}

static bool prepare_built_in(Tool *tool, WeirError **error)
{
    const Driver *driver = tool->driver;
    json_object *information = get(tool->options, "cveInformation");
    const char *program = get_text(tool->options, "program");

    tool->information = as_text(information) ? document_read(as_text(information), error)
                                             : json_object_get(information);
    if (information && !tool->information)
        return false;
    if (driver->program && !tool_find_program(tool, program ? program : driver->program, error))
        return false;
    return !driver->prepare || driver->prepare(tool, error);
}

bool tool_prepare(Tool *tool, WeirError **error)
{
    if (!check_limits(tool, error) ||
        !(tool->driver ? prepare_built_in(tool, error) : prepare_outside(tool, error)))
        return false;
    reach_environment(tool->readable);
    reach_named(tool->readable, tool->options);

    g_autoptr(WeirPolicy) policy = tool_policy(tool, error);
    return policy != NULL;
}
