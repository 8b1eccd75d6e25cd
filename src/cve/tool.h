/* A tool that is ready to be run, and the drivers that are built in. */
#pragma once

#include "cve/entry.h"
#include "cve/settings.h"

enum { MOST_TOOL_SECONDS = 100 * 1000 * 1000 };

typedef struct Job Job;
typedef struct Tool Tool;

typedef struct {
    const char *name;
    const char *purpose;
    unsigned languages;
    unsigned families;   /* for which it has rules */
    const char *program; /* looked up in PATH, unless the option "program" names another */
    const char *install; /* the steps, for people */
    bool without_sources;
    bool needs_semaphores; /* which are files in /dev/shm */
    /* These two may be NULL. decline gives a reason for UNSUPPORTED, or NULL. */
    bool (*prepare)(Tool *tool, WeirError **error);
    const char *(*decline)(const Job *job);
    /* Adds the alerts of the job's side, or else calls job_fail. */
    void (*analyse)(Job *job);
} Driver;

extern const Driver driver_clang, driver_clang_tidy, driver_codeql, driver_cppcheck, driver_eslint,
    driver_flawfinder, driver_gcc, driver_hunt, driver_ideal, driver_nodejsscan, driver_sarif;
/* Ends with NULL. */
extern const Driver *const drivers[];
const Driver *driver_find(const char *name);
/* The names, ending with NULL. */
GPtrArray *driver_names(void);
/* The config entry with which this weir, or the benchmark's own runner, runs a driver. */
json_object *driver_config(const Driver *driver, const char *weir);

struct Tool {
    const char *id;       /* interned */
    const Driver *driver; /* NULL for an outside driver */
    json_object *config;
    json_object *options;     /* within config, or NULL */
    json_object *information; /* options for single entries, by CVE; or NULL */
    char *program;            /* an absolute path, or NULL */
    bool needs_sources;
    double seconds;  /* for each commit */
    uint64_t memory; /* 0 for the usual limit */
    GPtrArray *readable;
    GMutex lock;
    json_object *memo; /* the driver's own, under lock */
};

/* id is in the settings, or names a driver. If driver is set, it is used whatever the entry says.
 */
Tool *tool_new(const Settings *settings, const char *id, const Driver *driver, WeirError **error);
/* Looks for what the tool needs on this machine, and checks its options. */
bool tool_prepare(Tool *tool, WeirError **error);
void tool_free(Tool *tool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tool, tool_free)

/* Sets tool->program, or says how to install it. */
bool tool_find_program(Tool *tool, const char *name, WeirError **error);
/* What every job of the tool may do. */
WeirPolicy *tool_policy(const Tool *tool, WeirError **error);
