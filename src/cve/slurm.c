#include "cve/slurm.h"

#include <string.h>
#include <unistd.h>

#include "cve/catalog.h"
#include "report/error.h"

enum {
    TASK_FORMAT = 1,
    FIRST_PAUSE_MS = 250,
    LONGEST_PAUSE_MS = 15000, /* a cluster's controller serves many others */
    MOST_SILENCES = 20,
    COMMAND_SECONDS = 120,
};

typedef struct {
    const Site *site;
    const SlurmRequest *request;
    Onlooker onlooker;
    GPtrArray *units; /* a finished one becomes NULL */
    unsigned tasks;
    char *folder;
    char *id; /* of the array */
} Round;

static void put_unit(json_object *list, const Unit *unit)
{
    json_object *item = put_object(list, NULL);
    json_object *statuses = put_list(item, "statuses");

    put_text(item, "tool", unit->tool->id);
    put_number(item, "seconds", unit->tool->seconds);
    put_number(item, "memory", (double)unit->tool->memory);
    put(item, "entry", entry_to_json(unit->entry, false));
    for (SideName side = PRE; side < SIDES; side++) {
        put_flag(item, side_names[side], unit->wanted[side]);
        put_number(statuses, NULL, unit->statuses[side]);
    }
}

/* A task gets all that it needs, so that it reads neither the config nor every entry and log. */
static bool write_tasks(const Round *round, WeirError **error)
{
    for (unsigned task = 0; task < round->tasks; task++) {
        g_autofree char *path = g_strdup_printf("%s/%u.json", round->folder, task);
        g_autoptr(json_object) plan = json_object_new_object();
        put_number(plan, "format", TASK_FORMAT);
        put_flag(plan, "lenient", round->site->settings->lenient);
        put(plan, "config", settings_to_json(round->site->settings));

        json_object *list = put_list(plan, "units");
        for (guint i = task; i < round->units->len; i += round->tasks)
            put_unit(list, round->units->pdata[i]);
        if (!document_save(path, plan, COMPACT, error))
            return false;
    }
    return true;
}

static bool submit(Round *round, WeirError **error)
{
    g_autofree char *weir = g_shell_quote(round->site->weir);
    g_autofree char *folder = g_shell_quote(round->folder);
    g_autofree char *path = g_build_filename(round->folder, "task.sh", NULL);
    g_autoptr(GString) script = g_string_new(NULL);
    g_autoptr(GString) output = g_string_new(round->folder);
    g_autoptr(GString) answer = g_string_new(NULL);
    g_autoptr(CommandLine) command =
        command_new("sbatch", "--parsable", "--job-name=weir-cve", NULL);

    g_string_printf(script, "#!/bin/sh\nexec %s cve run --task %s/\"$SLURM_ARRAY_TASK_ID\".json\n",
                    weir, folder);
    g_string_replace(output, "%", "%%", 0);
    command_add_format(command, "--array=0-%u", round->tasks - 1);
    command_add_format(command, "--output=%s/%%a.txt", output->str);
    for (const char *const *option = round->request->options; option && *option; option++)
        command_add(command, *option, NULL);
    command_add(command, path, NULL);
    if (!write_tasks(round, error) || !document_save_text(path, script, error) ||
        !child_check((Child){ARGV(command), .seconds = COMMAND_SECONDS, .output = answer}, error))
        return false;

    round->id = g_strndup(answer->str, strspn(answer->str, G_CSET_DIGITS));
    return *round->id || error_set(error, WEIR_STEP_EXECUTE, "sbatch", 0,
                                   "expected a job's id, not '%.80s'", shown(answer->str));
}

static void collect(const Round *round)
{
    for (guint i = 0; i < round->units->len; i++) {
        Unit *unit = round->units->pdata[i];
        if (!unit)
            continue;
        unit_refresh(unit, round->site->store);
        if (unit_is_done(unit))
            round->onlooker.notice(g_steal_pointer(&round->units->pdata[i]), round->onlooker.data);
    }
    round->onlooker.notice(NULL, round->onlooker.data);
}

/* squeue needs no accounting database, as sacct does. */
static bool await(const Round *round, WeirError **error)
{
    const char *argv[] = {"squeue", "--noheader", "--format=%i", "--jobs", round->id, NULL};
    unsigned silences = 0;

    for (int pause = FIRST_PAUSE_MS; !stop_within(pause);
         pause = MIN(pause + pause / 8, LONGEST_PAUSE_MS)) {
        g_autoptr(GString) listed = g_string_new(NULL);
        g_autoptr(WeirError) fault = NULL;
        bool answered =
            child_check((Child){argv, .seconds = COMMAND_SECONDS, .output = listed}, &fault);
        collect(round);
        if (answered ? !listed->len : strstr(fault->message, "Invalid job id") != NULL)
            return true;
        silences = answered ? 0 : silences + 1;
        if (silences == MOST_SILENCES)
            return error_set(error, WEIR_STEP_SUPERVISE, NULL, 0, "%s", fault->message);
    }
    return true;
}

static void give_up(const Round *round, guint index)
{
    Unit *unit = round->units->pdata[index];
    g_autofree char *path = g_strdup_printf("%s/%u.txt", round->folder, index % round->tasks);
    g_autofree char *output = NULL;

    if (g_file_get_contents(path, &output, NULL, NULL))
        unit->last_lines = child_last_lines(output, 8);
    error_set(&unit->error, WEIR_STEP_SUPERVISE, NULL, 0, "its Slurm task was lost %d times%s",
              SLURM_ROUNDS, output ? "" : "; do all the nodes share the results folder?");
    round->onlooker.notice(unit, round->onlooker.data);
}

static bool run_round(Round *round, unsigned number, WeirError **error)
{
    Say *say = round->site->settings->say;
    if (!submit(round, error))
        return false;

    say("Slurm job %s has %u task%s%s", round->id, round->tasks, round->tasks == 1 ? "" : "s",
        number > 1 ? ", for what was lost" : "");
    bool awaited = await(round, error);
    if (!awaited || stop_within(0)) {
        g_spawn_sync(NULL, (char *[]){"scancel", round->id, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL,
                     NULL, NULL, NULL, NULL, NULL);
        return awaited;
    }
    for (guint i = 0; number == SLURM_ROUNDS && i < round->units->len; i++) {
        if (round->units->pdata[i])
            give_up(round, i);
    }
    return true;
}

bool slurm_run(const Site *site, const GPtrArray *units, const SlurmRequest *request,
               Onlooker onlooker, WeirError **error)
{
    for (unsigned number = 1; number <= SLURM_ROUNDS && !stop_within(0); number++) {
        g_autoptr(GPtrArray) left = g_ptr_array_new();
        FOR_EACH (Unit, unit, units) {
            if (!unit_is_done(unit))
                g_ptr_array_add(left, unit);
        }
        if (!left->len)
            break;

        g_autofree char *folder = g_strdup_printf("%s/slurm-%u", site->store->scratch, number);
        Round round = {site,   request, onlooker, left, MIN(left->len, request->most_tasks),
                       folder, NULL};
        bool ran = run_round(&round, number, error);
        g_free(round.id);
        if (!ran)
            return false;
    }
    return true;
}

static bool serve_unit(json_object *item, Site *site, WeirError **error)
{
    const char *id = get_text(item, "tool");
    g_autoptr(Entry) entry = catalog_read_entry(site->settings, get(item, "entry"), "the task");
    if (!entry || !id)
        return error_set(error, WEIR_STEP_READ, NULL, 0, "the task's file is damaged");

    g_autoptr(Tool) tool = tool_new(site->settings, id, NULL, error);
    if (!tool || !tool_prepare(tool, error))
        return false;
    tool->seconds = get_number(item, "seconds", 0);
    tool->memory = (uint64_t)get_number(item, "memory", 0);

    Unit *unit = unit_new(site->store, tool, entry, false);
    for (SideName side = PRE; side < SIDES; side++) {
        unit->wanted[side] = json_object_get_boolean(get(item, side_names[side]));
        unit->statuses[side] = json_object_get_int(item_of(get(item, "statuses"), side));
    }
    unit_run(unit, site);
    *error = g_steal_pointer(&unit->error);
    unit_free(unit);
    return !*error;
}

bool slurm_serve(const char *task_file, Site site, Say *say, WeirError **error)
{
    g_autoptr(json_object) plan = document_read(task_file, error);
    if (!plan)
        return false;
    if (get_number(plan, "format", 0) != TASK_FORMAT)
        return error_set(error, WEIR_STEP_READ, task_file, 0, "not a task of this weir's");

    g_autoptr(Settings) settings = settings_from_json(get(plan, "config"), task_file, say, error);
    g_autoptr(Store) store = settings ? store_new(settings->places[PLACE_RESULTS]) : NULL;
    if (!store || !store_begin(store, error))
        return false;
    settings->lenient = json_object_get_boolean(get(plan, "lenient"));
    site.settings = settings;
    site.store = store;
    FOR_ITEMS (item, get(plan, "units")) {
        if (!stop_within(0) && !serve_unit(item, &site, error))
            return false;
    }
    return true;
}
