/* What the commands of 'weir cve' share: the benchmark's options, and the entries they select. */
#pragma once

#include "cli/cli.h"
#include "cve/catalog.h"

/* Which of the shared options a command takes. A place's bit is 1 << its Place. */
enum {
    TAKES_ENTRIES = 1 << PLACE_ENTRIES,
    TAKES_SOURCES = 1 << PLACE_SOURCES,
    TAKES_RESULTS = 1 << PLACE_RESULTS,
    TAKES_REPORTS = 1 << PLACE_REPORTS,
    TAKES_EXPORT = 1 << PLACE_EXPORT,
    TAKES_CONFIG = 1 << PLACES,
    TAKES_NO_SOURCES = TAKES_CONFIG << 1,
    TAKES_INCOMPLETE = TAKES_CONFIG << 2,
    TAKES_JOBS = TAKES_CONFIG << 3,
};

typedef struct {
    const Usage *usage;
    GStrv operands;
    char *config_file;
    char *places[PLACE_ARCHIVE];
    gboolean lenient;
    gboolean no_sources;
    gboolean allow_incomplete;
    int jobs;
    Settings *settings;
    Selection *selection;
} CveOptions;

void cve_options_clear(CveOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CveOptions, cve_options_clear)

/* These give false or NULL after printing why. */

/* own may be NULL. Like the benchmark, this takes any start of an option that no other shares. */
bool cve_parse(CveOptions *options, const Usage *usage, unsigned takes, const GOptionEntry *own,
               char **argv);
bool cve_load_settings(CveOptions *options);
/* The same, and reads the operands as selectors. */
bool cve_load_selection(CveOptions *options);
/* Both of those, and then the entries; from an export if import is not NULL. */
Catalog *cve_load_entries(CveOptions *options, const char *import);

/* The absolute path of this program. */
char *cve_own_path(void);
/* Ends a command that wrote to stdout: status, unless that could not be written. */
int cve_finish(int status);

#define OPTION_FLAG(name, target, help)                                                            \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_NONE, target, help, NULL                                          \
    }
#define OPTION_TEXT(name, target, help, value)                                                     \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME, target, help, value                                     \
    }
#define OPTION_TEXTS(name, target, help, value)                                                    \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, target, help, value                               \
    }

int cve_download(char **argv);
int cve_driver(char **argv);
int cve_export(char **argv);
int cve_filter(char **argv);
int cve_init(char **argv);
int cve_install(char **argv);
int cve_list(char **argv);
int cve_report(char **argv);
int cve_run(char **argv);
int cve_tools(char **argv);
int cve_validate(char **argv);
