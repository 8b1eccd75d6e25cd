/* A host of libweir that plays one scenario, in an empty directory. See test_library.py. */
#pragma once

#include <stdnoreturn.h>

#include <weir/weir.h>

/* Defines a scenario, which becomes a test by the same name. */
#define SCENARIO(name)                                                                             \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        add_scenario(#name, name);                                                                 \
    }                                                                                              \
    static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

typedef struct {
    int reader;
    int writer;
} Pipe;

void add_scenario(const char *name, void (*play)(void));
noreturn void fail(const char *file, int line, const char *what);

WeirSpec *shell(const char *script);

/* These take the spec over, and fail the scenario on an unexpected result. */
WeirRun *start(WeirSpec *spec);
WeirRun *run_to_end(WeirSpec *spec);
WeirError *refusal(WeirSpec *spec);
/* Also expects the command to succeed. */
void check_output(WeirSpec *spec, const char *expected);

/* Starts a shell that has a child, and returns when both exist. They never end by themselves, and
 * *output reaches its end only when both are dead. */
WeirRun *start_endless(int *output);

const WeirReport *finish(WeirRun *run);
const WeirOutcome *outcome(WeirRun *run);
bool exited_with(WeirRun *run, int code);

bool is_named(const char *path, const char *name);
const WeirAccess *find_access(const WeirReport *report, WeirAccessKind kind, const char *name);

Pipe open_pipe(void);
/* Reads to the end of the stream, and closes it. */
void check_stream(int descriptor, const char *expected);
