/* The command shares the terminal, and a line that was redrawn in place would garble its output.
 * So these are whole lines, which come ever more rarely. */
#include "cli/progress.h"

#include <termios.h>
#include <unistd.h>

#include "cli/cli.h"

static const gint64 FIRST_PAUSE = 2 * G_TIME_SPAN_SECOND;
static const gint64 FIRST_PAUSE_IN_A_LOG = 5 * G_TIME_SPAN_SECOND;
static const gint64 LONGEST_PAUSE = G_TIME_SPAN_MINUTE;

void progress_begin(Progress *progress, bool has_summary)
{
    gint64 pause = has_summary ? FIRST_PAUSE_IN_A_LOG : LONGEST_PAUSE;

    progress->started = g_get_monotonic_time();
    progress->due = progress->started + (isatty(STDERR_FILENO) ? FIRST_PAUSE : pause);
}

/* Not in the background, nor over an editor, a pager or a prompt for a password. */
static bool terminal_is_free(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    struct termios modes;

    return (foreground < 0 || foreground == getpgrp()) && tcgetattr(STDERR_FILENO, &modes) == 0 &&
           (modes.c_lflag & (ICANON | ECHO)) != ICANON && modes.c_lflag & ICANON;
}

static bool is_asking(const WeirReport *report)
{
    const WeirQuestion *last = weir_report_question(report, weir_report_question_count(report) - 1);

    return last && last->answer == WEIR_ANSWER_OPEN;
}

static char *spell_size(uint64_t bytes)
{
    g_autofree char *spelled = g_format_size(bytes);
    GString *plain = g_string_new(spelled);

    g_string_replace(plain, "\u00a0", " ", 0);
    return g_string_free(plain, false);
}

int progress_advance(Progress *progress, WeirRun *run)
{
    gint64 now = g_get_monotonic_time();
    if (!progress->due)
        return -1;

    if (now >= progress->due) {
        gint64 elapsed = now - progress->started;
        WeirProgress so_far = weir_run_progress(run);
        g_autofree char *tainted = spell_size(so_far.bytes_tainted);
        g_autofree char *written = spell_size(so_far.bytes_written);
        if ((!isatty(STDERR_FILENO) || terminal_is_free()) && !is_asking(weir_run_report(run)))
            cli_say("still running after %d s: %s of input tainted, %s of tainted output",
                    (int)(elapsed / G_TIME_SPAN_SECOND), tainted, written);
        progress->due = now + MIN(elapsed, LONGEST_PAUSE);
    }
    return (int)((progress->due - now) / G_TIME_SPAN_MILLISECOND) + 1;
}
