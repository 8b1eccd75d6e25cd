#include "sandbox/spec.h"

#include <unistd.h>

#include "report/error.h"
#include "sandbox/dispositions.h"

#define ENCODED_TYPE "(aayaayayaaya(ayayb)ddbbbitt)"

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
    g_free(spec->supervisor);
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
    if (!is_duration(spec->timeout))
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

GVariant *spec_encode(const WeirSpec *spec)
{
    g_auto(GStrv) inherited = spec->environment ? NULL : g_get_environ();
    GVariant *excluded = g_variant_new_bytestring_array((const char *const *)spec->excluded->pdata,
                                                        spec->excluded->len);

    return g_variant_ref_sink(g_variant_new(
        "(^aay^aay^ay@aay@a(ayayb)ddbbbitt)", spec->argv, inherited ? inherited : spec->environment,
        spec->directory, excluded, encode_spare_rules(spec->spared), spec->timeout, spec->grace,
        spec->inherit_descriptors, spec->report_children, spec->job_control, getpid(),
        spec->mask_is_kept ? spec->blocked_signals : dispositions_blocked(),
        dispositions_ignored()));
}

WeirSpec *spec_decode(GBytes *bytes)
{
    g_autoptr(GVariant) encoded =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(ENCODED_TYPE), bytes, true));
    g_autoptr(GVariantIter) excluded = NULL;
    g_autoptr(GVariantIter) spared = NULL;
    WeirSpec *spec = weir_spec_new(NULL);
    const char *text = NULL;

    g_variant_get(encoded, "(^aay^aay^&ayaaya(ayayb)ddbbbitt)", &spec->argv, &spec->environment,
                  &text, &excluded, &spared, &spec->timeout, &spec->grace,
                  &spec->inherit_descriptors, &spec->report_children, &spec->job_control,
                  &spec->host, &spec->blocked_signals, &spec->ignored_signals);
    weir_spec_set_directory(spec, text);
    while (g_variant_iter_next(excluded, "^&ay", &text))
        weir_spec_exclude(spec, text);

    const char *name = NULL;
    gboolean ignore_case = false;
    while (g_variant_iter_next(spared, "(^&ay^&ayb)", &name, &text, &ignore_case))
        weir_spec_spare(spec, name, text, ignore_case);
    return spec;
}
