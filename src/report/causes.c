#include "report/causes.h"

#include <inttypes.h>

#include "report/flow_words.h"
#include "report/footprint.h"
#include "report/words.h"

enum { CAUSES_SHOWN = 3 };

typedef enum { FILE_UNOPENED, FILE_REFUSED, FILE_OPENED } FileFate;

static bool is_file_read(const WeirAccess *access)
{
    return access->kind == WEIR_ACCESS_READ && access->exists && access->type != WEIR_FILE_LINK &&
           access->type != WEIR_FILE_DIRECTORY;
}

static FileFate fate_of(const WeirReport *report, const char *path)
{
    FileFate fate = FILE_UNOPENED;
    const WeirAccess *access;

    for (size_t i = 0; (access = weir_report_access(report, i)); i++) {
        if (is_file_read(access) && g_str_equal(access->path, path))
            fate = MAX(fate, access_went_ahead(report, access) ? FILE_OPENED : FILE_REFUSED);
    }
    return fate;
}

static bool is_a_program(const WeirReport *report, const char *path)
{
    const WeirProcess *process;

    for (size_t i = 0; (process = weir_report_process(report, i)); i++) {
        if (g_strcmp0(path, process->path) == 0 || g_strcmp0(path, process->script) == 0)
            return true;
    }
    return false;
}

/* The file that the program most likely took its input from: a namesake of wanted, or else the
 * first that is neither the system's nor a program. */
static const char *likely_input(const WeirReport *report, const Places *places, const char *wanted)
{
    const char *first = NULL;
    const WeirAccess *access;

    for (size_t i = 0; (access = weir_report_access(report, i)); i++) {
        if (!is_file_read(access) || !access_went_ahead(report, access))
            continue;
        if (wanted && g_str_equal(path_last_name(access->path), path_last_name(wanted)))
            return access->path;
        if (!first && !places_is_system(places, access->path) &&
            !is_a_program(report, access->path))
            first = access->path;
    }
    return first;
}

static void explain_file(GString *out, const Places *places, const WeirSelector *selector,
                         FileFate fate)
{
    words_append_name(out, selector->name, places);
    if (fate == FILE_UNOPENED)
        g_string_append(out, " was never opened for reading.");
    else if (fate == FILE_REFUSED)
        g_string_append(out, " could not be opened: the policy refused it.");
    else if (selector->start)
        g_string_append_printf(
            out, " was opened, but the range, from byte %" PRIu64 ", is past what was read.",
            selector->start);
    else
        g_string_append(out, " was opened but not read, or is empty or unreadable.");
}

/* Returns whether the program seems to have had its input from elsewhere. */
static bool explain(GString *out, const WeirReport *report, const Places *places,
                    const WeirSelector *selector)
{
    FileFate fate;

    switch (selector->kind) {
    case WEIR_SELECT_FILE:
        fate = fate_of(report, selector->name);
        explain_file(out, places, selector, fate);
        return fate == FILE_UNOPENED;
    case WEIR_SELECT_GLOB:
        g_string_append(out, "No file that matches ");
        words_append_name(out, selector->name, places);
        g_string_append(out, selector->start ? " was read as far as the range." : " was read.");
        return !selector->start;
    case WEIR_SELECT_STDIN:
        g_string_append(out, "Standard input was never read, or was empty.");
        return true;
    case WEIR_SELECT_NETWORK:
        g_string_append(out, "Nothing was received from a socket.");
        return false;
    case WEIR_SELECT_ARGV:
        g_string_append(out, "The command has no arguments, or only empty ones.");
        return false;
    case WEIR_SELECT_ENV:
        g_string_append(out, "The variable ");
        words_append_short(out, selector->name);
        g_string_append(out, " is not set, or is empty.");
        return false;
    }
    return false;
}

static bool selects_stdin(const WeirReport *report)
{
    const WeirSelector *selector;

    for (size_t i = 0; (selector = weir_report_selector(report, i)); i++) {
        if (selector->kind == WEIR_SELECT_STDIN)
            return true;
    }
    return false;
}

static void suggest_input(GString *out, const WeirReport *report, const Places *places,
                          const char *wanted)
{
    const char *path = likely_input(report, places, wanted);

    if (path) {
        g_autofree char *name = places_name(places, path, false);
        g_string_append(out, " The program did open another file: try --file ");
        words_append_for_shell(out, name);
    } else if (!selects_stdin(report)) {
        g_string_append(out, " If the program read standard input instead, add --stdin.");
    }
}

bool nothing_was_tainted(const WeirReport *report)
{
    const WeirSource *source;

    for (size_t i = 0; (source = weir_report_source(report, i)); i++) {
        if (source->read_count)
            return false;
    }
    return weir_report_taint(report) && weir_report_flow_count(report) == 0;
}

/* These runtimes claim addresses that Valgrind has taken, and give up before main. */
static bool loaded_a_sanitizer(const WeirReport *report)
{
    const WeirAccess *access;

    for (size_t i = 0; (access = weir_report_access(report, i)); i++) {
        const char *name = path_last_name(access->path);
        if (is_file_read(access) &&
            (g_str_has_prefix(name, "libasan.so") || g_str_has_prefix(name, "libtsan.so")))
            return true;
    }
    return false;
}

char *causes_for_nothing(const WeirReport *report, const Places *places)
{
    GString *out = g_string_new(NULL);
    size_t count = weir_report_selector_count(report);
    const WeirSelector *missed = NULL;

    if (count == 0)
        g_string_append(out, "No source was given, and the program marked none. Name one with "
                             "--file, --stdin, --network, --argv or --env.");
    for (size_t i = 0; i < MIN(count, CAUSES_SHOWN); i++) {
        const WeirSelector *selector = weir_report_selector(report, i);
        g_string_append(out, i ? " " : "");
        if (explain(out, report, places, selector) && !missed)
            missed = selector;
    }
    if (loaded_a_sanitizer(report))
        g_string_append(out, " A program with AddressSanitizer or ThreadSanitizer cannot run under "
                             "Valgrind: build it without -fsanitize.");
    else if (count > CAUSES_SHOWN)
        g_string_append(out, " No other source was read either.");
    else if (missed)
        suggest_input(out, report, places, missed->name);
    return g_string_free(out, false);
}

char *causes_for_unread_files(const WeirReport *report, const Places *places)
{
    g_autoptr(GHashTable) read = g_hash_table_new(g_str_hash, g_str_equal);
    GString *out = g_string_new(NULL);
    const WeirSource *source;
    const WeirSelector *selector;
    size_t unread = 0;

    for (size_t i = 0; (source = weir_report_source(report, i)); i++) {
        if (source->read_count)
            g_hash_table_add(read, (void *)source->name);
    }
    for (size_t i = 0; (selector = weir_report_selector(report, i)); i++) {
        if (selector->kind == WEIR_SELECT_FILE && !g_hash_table_contains(read, selector->name) &&
            unread++ == 0)
            explain(out, report, places, selector);
    }
    if (unread > 1) {
        g_string_append(out, " Nothing came from ");
        words_append_count(out, unread - 1, "other file");
        g_string_append(out, " either.");
    }
    return g_string_free(out, false);
}
