/* The description of a run, which the library sends to the supervisor. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "policy/policy.h"
#include "sandbox/analysis.h"
#include "sandbox/root_spec.h"

typedef struct {
    char *name;
    char *text; /* empty matches any command line */
    bool ignore_case;
} SpareRule;

struct WeirSpec {
    char **argv;
    char **environment; /* NULL for the caller's */
    char *directory;    /* empty for the caller's */
    GPtrArray *excluded;
    GPtrArray *spared; /* of SpareRule */
    double timeout;
    double grace;
    gboolean inherit_descriptors;
    gboolean report_children;
    gboolean job_control;
    gboolean asking;
    gboolean observes;
    gboolean observer_is_chosen; /* or it is on exactly if there is no policy */
    gboolean traps_execs; /* even in a quiet run, to tell of privilege that is not passed on */
    gboolean measures;    /* each process's memory and transfers, even in a quiet run */
    WeirPolicy *policy;   /* NULL to watch */
    WeirMode mode;
    RootSpec root;

    /* These stay in the caller. */
    int streams[3];
    char *supervisor;
    WeirEventHandler *handler;
    void *handler_data;
    const char *lent_temporary; /* a TMPDIR that the caller makes and removes, or NULL */
    bool mask_is_kept;
    const Analysis *analysis; /* or NULL */
    void *description;        /* the analysis's own */

    /* These describe the caller, and are set by spec_decode. */
    pid_t host;
    char *temporary; /* the private TMPDIR that it made, or empty */
    uint64_t blocked_signals;
    uint64_t ignored_signals;
    EngineSpec engine;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WeirSpec, weir_spec_free)

/* Gives the command the caller's signal mask as it is now, and not as it is at the start. */
void spec_keep_signal_mask(WeirSpec *spec);

bool spec_check(const WeirSpec *spec, WeirError **error);

/* What the command will get. temporary is its TMPDIR, or NULL. */
GStrv spec_environment(const WeirSpec *spec, const char *temporary);

GVariant *spec_encode(const WeirSpec *spec, const EngineSpec *engine, const char *temporary);
WeirSpec *spec_decode(GBytes *bytes);
