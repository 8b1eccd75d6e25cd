/* A vulnerability, its two commits, and what tools said about each. Every const string is
 * interned: alerts repeat a few names very often, and equal names are equal pointers. */
#pragma once

#include "cve/schema.h"

typedef enum { PRE, POST, SIDES } SideName;
extern const char *const side_names[SIDES];

typedef struct {
    const char *rule;
    const char *file;
    double line;
    const char *url; /* or NULL */
} Alert;

typedef struct {
    const char *tool;
    RunStatus status;
    GPtrArray *alerts;  /* of Alert; empty if has_alerts is false */
    bool has_alerts;    /* the key is there */
    char *reproduction; /* or NULL */
} ToolRun;

typedef struct {
    const char *file;
    double line;
    const char *implicit_extension; /* or NULL */
    const char *explanation;
} Weakness;

typedef struct {
    const char *commit;
    GPtrArray *weaknesses;
    GPtrArray *runs;             /* of ToolRun */
    const char *named_directory; /* localSourceDirectory, or NULL; only ever passed on */
    const char *directory;       /* the absolute path of the checkout, or NULL */
} Side;

typedef struct {
    const char *id;
    const char *state;
    const char *repository;
    GPtrArray *cwes; /* of strings */
    Side sides[SIDES];
} Entry;

/* These take what is usable of a value that may not be valid. */
Entry *entry_from_json(json_object *object);
ToolRun *tool_run_from_json(json_object *object);

void entry_free(Entry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, entry_free)
ToolRun *tool_run_new(const char *tool, RunStatus status);
void tool_run_free(ToolRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ToolRun, tool_run_free)
GPtrArray *tool_runs_new(void);
void tool_run_add_alert(ToolRun *run, const char *rule, const char *file, double line,
                        const char *url);

json_object *entry_to_json(const Entry *entry, bool with_runs);
/* A log of runs on one side. */
json_object *entry_log(const Entry *entry, SideName side, const GPtrArray *runs);

/* Why a field could not be given to git or used as a file's name, or NULL. */
char *entry_hazard(const Entry *entry);
bool entry_is_complete(const Entry *entry);
/* Those of 'weir cve init' have explanations that end so, and repositories in this folder. */
#define SAMPLE_MARK " (model-written; not a real CVE)"
#define SAMPLE_REPOSITORIES "repositories"
bool entry_is_sample(const Entry *entry);
/* prePatch is tried first. SIDES if it is neither. */
SideName entry_side_of(const Entry *entry, const char *commit);
/* Puts the checkouts under sources. */
void entry_place(Entry *entry, const char *sources);
void entry_pad_cwes(Entry *entry);

/* 0 unless it is like "CWE-079". */
unsigned cwe_number(const char *name);
/* Relative to the checkout, without "." or "..". Interned. */
const char *side_normal_path(const Side *side, const char *path);
