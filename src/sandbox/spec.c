#include "sandbox/spec.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "report/error.h"
#include "sandbox/dispositions.h"

#define ENCODED_TYPE "(mvaayaayayaaya(ayayb)ddbbbbbbbittmvuayayaayiayayt)"

static const double DEFAULT_GRACE_SECONDS = 1;
static const double MOST_SECONDS = 1e9;

static void free_spare_rule(void *data)
{
    SpareRule *rule = data;

    g_free(rule->name);
    g_free(rule->text);
    g_free(rule);
}

WeirSpec *weir_spec_new(const char *const *argv)
{
    WeirSpec *spec = g_new(WeirSpec, 1);

    *spec = (WeirSpec){
        .argv = g_strdupv((char **)argv),
        .directory = g_strdup(""),
        .excluded = g_ptr_array_new_with_free_func(g_free),
        .spared = g_ptr_array_new_with_free_func(free_spare_rule),
        .grace = DEFAULT_GRACE_SECONDS,
        .report_children = true,
        .streams = {-1, -1, -1},
    };
    return spec;
}

void weir_spec_free(WeirSpec *spec)
{
    if (!spec)
        return;
    g_strfreev(spec->argv);
    g_strfreev(spec->environment);
    g_free(spec->directory);
    g_ptr_array_unref(spec->excluded);
    g_ptr_array_unref(spec->spared);
    weir_policy_free(spec->policy);
    g_free(spec->supervisor);
    g_free(spec->temporary);
    g_free(spec->root.path);
    g_free(spec->root.program);
    g_clear_pointer(&spec->root.persona.groups, g_variant_unref);
    g_clear_pointer(&spec->root.likenesses, g_variant_unref);
    engine_spec_clear(&spec->engine);
    if (spec->analysis)
        spec->analysis->free_description(spec->description);
    g_free(spec);
}

void weir_spec_set_directory(WeirSpec *spec, const char *directory)
{
    g_free(spec->directory);
    spec->directory = g_strdup(directory ? directory : "");
}

void weir_spec_set_environment(WeirSpec *spec, const char *const *environment)
{
    g_strfreev(spec->environment);
    spec->environment = g_strdupv((char **)environment);
}

void weir_spec_set_streams(WeirSpec *spec, int input, int output, int errors)
{
    spec->streams[STDIN_FILENO] = input;
    spec->streams[STDOUT_FILENO] = output;
    spec->streams[STDERR_FILENO] = errors;
}

void weir_spec_set_inherit_descriptors(WeirSpec *spec, bool inherit)
{
    spec->inherit_descriptors = inherit;
}

void weir_spec_set_timeout(WeirSpec *spec, double seconds)
{
    spec->timeout = seconds;
}

void weir_spec_set_grace(WeirSpec *spec, double seconds)
{
    spec->grace = seconds;
}

void weir_spec_set_report_children(WeirSpec *spec, bool report)
{
    spec->report_children = report;
}

void weir_spec_set_observer(WeirSpec *spec, bool observe)
{
    spec->observes = observe;
    spec->observer_is_chosen = true;
}

void weir_spec_exclude(WeirSpec *spec, const char *path)
{
    g_ptr_array_add(spec->excluded, g_strdup(path));
}

void weir_spec_spare(WeirSpec *spec, const char *name, const char *text, bool ignore_case)
{
    SpareRule *rule = g_new(SpareRule, 1);

    *rule = (SpareRule){g_strdup(name), g_strdup(text ? text : ""), ignore_case};
    g_ptr_array_add(spec->spared, rule);
}

void weir_spec_set_policy(WeirSpec *spec, const WeirPolicy *policy, WeirMode mode)
{
    g_autoptr(GVariant) encoded = policy ? g_variant_ref_sink(policy_encode(policy)) : NULL;

    weir_policy_free(spec->policy);
    spec->policy = encoded ? policy_decode(encoded) : NULL;
    spec->mode = mode;
}

void weir_spec_set_asking(WeirSpec *spec, bool asking)
{
    spec->asking = asking;
}

void weir_spec_set_job_control(WeirSpec *spec, bool mirror)
{
    spec->job_control = mirror;
}

void weir_spec_set_supervisor(WeirSpec *spec, const char *path)
{
    g_free(spec->supervisor);
    spec->supervisor = g_strdup(path);
}

void weir_spec_on_event(WeirSpec *spec, WeirEventHandler *handler, void *data)
{
    spec->handler = handler;
    spec->handler_data = data;
}

void spec_keep_signal_mask(WeirSpec *spec)
{
    spec->blocked_signals = dispositions_blocked();
    spec->mask_is_kept = true;
}

static bool is_duration(double seconds)
{
    return seconds >= 0 && seconds <= MOST_SECONDS;
}

bool spec_check(const WeirSpec *spec, WeirError **error)
{
    const char *problem = NULL;

    if (!spec->argv || !spec->argv[0])
        problem = "there is no command to run";
    if (!is_duration(spec->timeout) || (spec->policy && !is_duration(spec->policy->timeout)))
        problem = "the time-out must be from 0 to 1000000000 seconds";
    if (!is_duration(spec->grace))
        problem = "the grace period must be from 0 to 1000000000 seconds";
    for (guint i = 0; i < spec->excluded->len; i++) {
        const char *path = spec->excluded->pdata[i];
        if (!path || !*path)
            problem = "a path to exclude is empty";
    }
    for (guint i = 0; i < spec->spared->len; i++) {
        const SpareRule *rule = spec->spared->pdata[i];
        if (!rule->name || !*rule->name)
            problem = "the name of a program to spare is empty";
    }
    for (guint i = 0; spec->policy && i < spec->policy->rules->len; i++) {
        const Rule *rule = spec->policy->rules->pdata[i];
        if (!*rule->path || strlen(rule->path) >= PATH_MAX)
            return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0, "%.80s: the path is %s",
                             rule->origin, *rule->path ? "longer than 4095 bytes" : "empty");
    }
    return !problem || error_set(error, WEIR_STEP_DESCRIBE, NULL, 0, "%s", problem);
}

static GVariant *encode_spare_rules(const GPtrArray *rules)
{
    g_auto(GVariantBuilder) list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ayayb)"));

    for (guint i = 0; i < rules->len; i++) {
        const SpareRule *rule = rules->pdata[i];
        g_variant_builder_add(&list, "(^ay^ayb)", rule->name, rule->text, rule->ignore_case);
    }
    return g_variant_builder_end(&list);
}

static GVariant *encode_root(const RootSpec *root)
{
    if (!root->path)
        return NULL;
    return g_variant_new("(^ay^ayuuui@*@*)", root->path, root->program, root->umask,
                         root->persona.user, root->persona.group, root->persona.parent,
                         root->persona.groups, root->likenesses);
}

GStrv spec_environment(const WeirSpec *spec, const char *temporary)
{
    g_auto(GStrv) given = spec->environment ? g_strdupv(spec->environment) : g_get_environ();
    if (!spec->policy)
        return g_steal_pointer(&given);

    char **filtered = policy_filter_environment(spec->policy, given);
    return temporary ? g_environ_setenv(filtered, "TMPDIR", temporary, true) : filtered;
}

GVariant *spec_encode(const WeirSpec *spec, const EngineSpec *engine, const char *temporary)
{
    g_auto(GStrv) environment = spec_environment(spec, temporary);
    GVariant *excluded = g_variant_new_bytestring_array((const char *const *)spec->excluded->pdata,
                                                        spec->excluded->len);
    uint64_t blocked = spec->mask_is_kept ? spec->blocked_signals : dispositions_blocked();
    gboolean observes = spec->observer_is_chosen ? spec->observes : !spec->policy;

    return g_variant_ref_sink(g_variant_new(
        "(mv^aay^aay^ay@aay@a(ayayb)ddbbbbbbbittmvu^ay^ay^aayi^ay^ayt)", encode_root(&spec->root),
        spec->argv, environment, spec->directory, excluded, encode_spare_rules(spec->spared),
        spec->timeout, spec->grace, spec->inherit_descriptors, spec->report_children,
        spec->job_control, spec->asking, spec->traps_execs, spec->measures, observes, getpid(),
        blocked, dispositions_ignored(), spec->policy ? policy_encode(spec->policy) : NULL,
        spec->mode, temporary ? temporary : "", engine->directory ? engine->directory : "",
        engine->options ? engine->options : (char *[]){NULL}, engine->journal,
        engine->awaited ? engine->awaited : "", engine->keep_in ? engine->keep_in : "",
        engine->most_kept_bytes));
}

WeirSpec *spec_decode(GBytes *bytes)
{
    g_autoptr(GVariant) encoded =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(ENCODED_TYPE), bytes, true));
    g_autoptr(GVariantIter) excluded = NULL;
    g_autoptr(GVariantIter) spared = NULL;
    g_autoptr(GVariant) policy = NULL;
    g_autoptr(GVariant) root = NULL;
    WeirSpec *spec = weir_spec_new(NULL);
    const char *text = NULL;

    g_variant_get(encoded, "(mv^aay^aay^&ayaaya(ayayb)ddbbbbbbbittmvu^ay^ay^aayi^ay^ayt)", &root,
                  &spec->argv, &spec->environment, &text, &excluded, &spared, &spec->timeout,
                  &spec->grace, &spec->inherit_descriptors, &spec->report_children,
                  &spec->job_control, &spec->asking, &spec->traps_execs, &spec->measures,
                  &spec->observes, &spec->host, &spec->blocked_signals, &spec->ignored_signals,
                  &policy, &spec->mode, &spec->temporary, &spec->engine.directory,
                  &spec->engine.options, &spec->engine.journal, &spec->engine.awaited,
                  &spec->engine.keep_in, &spec->engine.most_kept_bytes);
    if (!*spec->engine.directory)
        g_clear_pointer(&spec->engine.directory, g_free);
    if (root)
        g_variant_get(root, "(^ay^ayuuui@*@*)", &spec->root.path, &spec->root.program,
                      &spec->root.umask, &spec->root.persona.user, &spec->root.persona.group,
                      &spec->root.persona.parent, &spec->root.persona.groups,
                      &spec->root.likenesses);
    spec->policy = policy ? policy_decode(policy) : NULL;
    weir_spec_set_directory(spec, text);
    while (g_variant_iter_next(excluded, "^&ay", &text))
        weir_spec_exclude(spec, text);

    const char *name = NULL;
    gboolean ignore_case = false;
    while (g_variant_iter_next(spared, "(^&ay^&ayb)", &name, &text, &ignore_case))
        weir_spec_spare(spec, name, text, ignore_case);
    return spec;
}
