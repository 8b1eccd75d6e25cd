#include "cli/cve_tally.h"

#include <unistd.h>

#include "report/words.h"

enum { BAR_COLUMNS = 24 };

Tally tally_begin(const Store *store, unsigned total)
{
    return (Tally){store, total, .started = g_get_monotonic_time(),
                   .has_terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb")};
}

void tally_erase(Tally *tally)
{
    if (tally->drawn)
        fputs("\r\033[K", stderr);
    tally->drawn = 0;
}

void tally_append_elapsed(GString *out, const Tally *tally)
{
    words_append_duration(out, (double)(g_get_monotonic_time() - tally->started) / 1000);
}

void tally_draw(Tally *tally)
{
    gint64 now = g_get_monotonic_time();
    if (tally->finished == tally->total)
        tally_erase(tally);
    if (!tally->has_terminal || tally->finished == tally->total ||
        now - tally->drawn < 100 * G_TIME_SPAN_MILLISECOND)
        return;

    g_autoptr(GString) bar = g_string_new("\r[");
    for (unsigned i = 0; i < BAR_COLUMNS; i++)
        g_string_append_c(bar,
                          i < (size_t)tally->finished * BAR_COLUMNS / tally->total ? '#' : '.');
    g_string_append_printf(bar, "] %u/%u, %u failed, ", tally->finished, tally->total,
                           tally->failed);
    tally_append_elapsed(bar, tally);
    fprintf(stderr, "%s\033[K", bar->str);
    tally->drawn = now;
}
