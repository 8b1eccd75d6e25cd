#include "cve/entry.h"

#include <string.h>

enum { LONGEST_NAME = 100 };

const char *const side_names[SIDES] = {"prePatch", "postPatch"};

static const char *optional(json_object *object, const char *key)
{
    return g_intern_string(get_text(object, key));
}

static const char *required(json_object *object, const char *key)
{
    const char *text = get_text(object, key);

    return g_intern_string(text ? text : "");
}

ToolRun *tool_run_new(const char *tool, RunStatus status)
{
    ToolRun *run = g_new(ToolRun, 1);

    *run = (ToolRun){g_intern_string(tool), status, g_ptr_array_new_with_free_func(g_free),
                     .has_alerts = status == RUN_SUCCESS};
    return run;
}

void tool_run_free(ToolRun *run)
{
    g_ptr_array_unref(run->alerts);
    g_free(run->reproduction);
    g_free(run);
}

GPtrArray *tool_runs_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)tool_run_free);
}

void tool_run_add_alert(ToolRun *run, const char *rule, const char *file, double line,
                        const char *url)
{
    Alert alert = {g_intern_string(rule), g_intern_string(file), line, g_intern_string(url)};

    g_ptr_array_add(run->alerts, g_memdup2(&alert, sizeof alert));
}

ToolRun *tool_run_from_json(json_object *object)
{
    int status = schema_find_word(status_names, get_text(object, "status"));
    ToolRun *run = tool_run_new(required(object, "toolID"), status < 0 ? RUN_CRASH : status);

    run->has_alerts = get(object, "alerts") != NULL;
    run->reproduction = g_strdup(get_text(object, "reproduction"));
    FOR_ITEMS (alert, get(object, "alerts")) {
        json_object *location = get(alert, "location");
        tool_run_add_alert(run, required(alert, "ruleID"), required(location, "file"),
                           get_number(location, "line", 0), get_text(alert, "url"));
    }
    return run;
}

static Side side_from_json(json_object *object)
{
    Side side = {required(object, "commit"), g_ptr_array_new_with_free_func(g_free),
                 tool_runs_new(), optional(object, "localSourceDirectory"), NULL};

    FOR_ITEMS (item, get(object, "weaknesses")) {
        json_object *location = get(item, "location");
        Weakness weakness = {required(location, "file"), get_number(location, "line", 0),
                             optional(location, "implicitExtension"),
                             required(item, "explanation")};
        g_ptr_array_add(side.weaknesses, g_memdup2(&weakness, sizeof weakness));
    }
    FOR_ITEMS (run, get(object, "runs"))
        g_ptr_array_add(side.runs, tool_run_from_json(run));
    return side;
}

Entry *entry_from_json(json_object *object)
{
    Entry *entry = g_new(Entry, 1);
    g_autofree char *state = g_ascii_strup(required(object, "state"), -1);

    *entry = (Entry){required(object, "CVE"), g_intern_string(state),
                     required(object, "repository"), .cwes = g_ptr_array_new()};
    for (SideName side = PRE; side < SIDES; side++)
        entry->sides[side] = side_from_json(get(object, side_names[side]));
    FOR_ITEMS (cwe, get(object, "CWEs")) {
        if (as_text(cwe))
            g_ptr_array_add(entry->cwes, (void *)g_intern_string(as_text(cwe)));
    }
    return entry;
}

void entry_free(Entry *entry)
{
    for (SideName side = PRE; side < SIDES; side++) {
        g_ptr_array_unref(entry->sides[side].weaknesses);
        g_ptr_array_unref(entry->sides[side].runs);
    }
    g_ptr_array_unref(entry->cwes);
    g_free(entry);
}

static json_object *put_location(json_object *parent, const char *file, double line)
{
    json_object *location = put_object(parent, "location");

    put_text(location, "file", file);
    put_number(location, "line", line);
    return location;
}

static void fill_run(json_object *object, const ToolRun *run)
{
    put_text(object, "toolID", run->tool);
    put_text(object, "status", status_names[run->status]);

    json_object *alerts = run->has_alerts ? put_list(object, "alerts") : NULL;
    FOR_EACH (const Alert, alert, run->alerts) {
        json_object *item = put_object(alerts, NULL);
        put_text(item, "ruleID", alert->rule);
        put_location(item, alert->file, alert->line);
        put_text(item, "url", alert->url);
    }
    put_text(object, "reproduction", run->reproduction);
}

static void fill_side(json_object *object, const Side *side, bool with_runs)
{
    put_text(object, "commit", side->commit);

    json_object *weaknesses = side->weaknesses->len ? put_list(object, "weaknesses") : NULL;
    FOR_EACH (const Weakness, weakness, side->weaknesses) {
        json_object *item = put_object(weaknesses, NULL);
        put_text(put_location(item, weakness->file, weakness->line), "implicitExtension",
                 weakness->implicit_extension);
        put_text(item, "explanation", weakness->explanation);
    }
    put_text(object, "localSourceDirectory", side->named_directory);
    if (!with_runs || !side->runs->len)
        return;

    json_object *runs = put_list(object, "runs");
    FOR_EACH (const ToolRun, run, side->runs)
        fill_run(put_object(runs, NULL), run);
}

json_object *entry_to_json(const Entry *entry, bool with_runs)
{
    json_object *object = json_object_new_object();

    put_text(object, "CVE", entry->id);
    put_text(object, "state", entry->state);
    put_text(object, "repository", entry->repository);
    for (SideName side = PRE; side < SIDES; side++)
        fill_side(put_object(object, side_names[side]), &entry->sides[side], with_runs);

    json_object *cwes = put_list(object, "CWEs");
    FOR_EACH (const char, cwe, entry->cwes)
        put_text(cwes, NULL, cwe);
    return object;
}

json_object *entry_log(const Entry *entry, SideName side, const GPtrArray *runs)
{
    json_object *log = json_object_new_object();
    json_object *list = put_list(log, "runs");

    FOR_EACH (const ToolRun, run, runs) {
        json_object *object = put_object(list, NULL);
        put_text(object, "CVE", entry->id);
        put_text(object, "commit", entry->sides[side].commit);
        fill_run(object, run);
    }
    return log;
}

static bool is_plain_name(const char *name)
{
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-+^~");

    return g_ascii_isalnum(*name) && !name[length] && length <= LONGEST_NAME;
}

char *entry_hazard(const Entry *entry)
{
    if (!is_plain_name(entry->id))
        return g_strdup_printf("CVE: '%.60s' cannot name a folder", shown(entry->id));
    if (*entry->repository == '-')
        return g_strdup_printf("repository: '%.60s' looks like an option",
                               shown(entry->repository));
    for (SideName side = PRE; side < SIDES; side++) {
        if (!is_plain_name(entry->sides[side].commit))
            return g_strdup_printf("%s.commit: '%.60s' is not a commit's id", side_names[side],
                                   shown(entry->sides[side].commit));
    }
    return NULL;
}

bool entry_is_complete(const Entry *entry)
{
    return g_str_equal(entry->state, state_names[0]) && entry->sides[PRE].weaknesses->len &&
           !entry->sides[POST].weaknesses->len;
}

bool entry_is_sample(const Entry *entry)
{
    bool is_marked = false;

    FOR_EACH (const Weakness, weakness, entry->sides[PRE].weaknesses)
        is_marked |= g_str_has_suffix(weakness->explanation, SAMPLE_MARK);
    return is_marked && g_str_has_prefix(entry->id, "CVE-2099-");
}

SideName entry_side_of(const Entry *entry, const char *commit)
{
    SideName side = PRE;

    while (side < SIDES && g_strcmp0(entry->sides[side].commit, commit) != 0)
        side++;
    return side;
}

void entry_place(Entry *entry, const char *sources)
{
    for (Side *side = entry->sides; side < entry->sides + SIDES; side++) {
        g_autofree char *path = g_build_filename(sources, entry->id, side->commit, NULL);
        side->directory = g_intern_string(path);
    }
}

unsigned cwe_number(const char *name)
{
    guint64 number = 0;

    if (g_ascii_strncasecmp(name, "CWE-", 4) == 0)
        g_ascii_string_to_unsigned(name + 4, 10, 0, G_MAXINT, &number, NULL);
    return number;
}

void entry_pad_cwes(Entry *entry)
{
    FOR_EACH (const char, cwe, entry->cwes) {
        g_autofree char *padded = g_strdup_printf("CWE-%04u", cwe_number(cwe));
        if (cwe_number(cwe))
            entry->cwes->pdata[cwe_index] = (void *)g_intern_string(padded);
    }
}

const char *side_normal_path(const Side *side, const char *path)
{
    if (!strchr("/.", *path) && !strpbrk(path, "\\:") && !strstr(path, "/.") && !strstr(path, "//"))
        return g_intern_string(path);

    bool is_uri = g_str_has_prefix(path, "file:");
    char *decoded = is_uri ? g_uri_unescape_string(path + strlen("file:"), NULL) : NULL;
    g_autofree char *slashed = g_strdelimit(decoded ? decoded : g_strdup(path), "\\", '/');
    g_autofree char *whole = g_canonicalize_filename(slashed + strspn(slashed, "/"), "/");

    /* On any machine, a checkout is a folder with the commit's name. */
    g_autofree char *checkout = g_strconcat("/", side->commit, "/", NULL);
    const char *found = strstr(whole, checkout);
    return g_intern_string(found ? found + strlen(checkout) : whole + 1);
}
