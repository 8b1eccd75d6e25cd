#include <string.h>

#include "cli/dialogue.h"

/* So that all of a question fits on a screen of 80 by 24. */
enum { QUESTION_BYTES = 900, FOLDER_BYTES = 240 };

typedef struct {
    const char *word;
    WeirAnswer answer;
    bool whole_folder;
} Choice;

static const Choice choices[] = {
    {"y", WEIR_ANSWER_ALLOW_ONCE, false},    {"yes", WEIR_ANSWER_ALLOW_ONCE, false},
    {"r", WEIR_ANSWER_ALLOW_FOR_RUN, false}, {"run", WEIR_ANSWER_ALLOW_FOR_RUN, false},
    {"a", WEIR_ANSWER_ALLOW_ALWAYS, false},  {"always", WEIR_ANSWER_ALLOW_ALWAYS, false},
    {"n", WEIR_ANSWER_DENY_ONCE, false},     {"no", WEIR_ANSWER_DENY_ONCE, false},
    {"d", WEIR_ANSWER_DENY_FOR_RUN, false},  {"deny", WEIR_ANSWER_DENY_FOR_RUN, false},
    {"f", WEIR_ANSWER_ALLOW_FOR_RUN, true},  {"fr", WEIR_ANSWER_ALLOW_FOR_RUN, true},
    {"fa", WEIR_ANSWER_ALLOW_ALWAYS, true},  {"fd", WEIR_ANSWER_DENY_FOR_RUN, true},
};

static char *describe(const Inquiry *inquiry, bool in_full)
{
    g_autofree char *question = wording_of_inquiry(inquiry, in_full ? G_MAXSSIZE : QUESTION_BYTES);
    GString *out = g_string_new(NULL);

    g_string_printf(out,
                    "weir: %s\n"
                    "  y  allow once    r  allow for this run    a  allow always\n"
                    "  n  deny once     d  deny for this run\n",
                    question);
    if (inquiry->question.folder) {
        g_autofree char *folder =
            wording_of_path(inquiry->question.folder, in_full ? G_MAXSSIZE : FOLDER_BYTES);
        g_string_append_printf(out, "  fr, fa, fd  as r, a and d, for all of the folder %s\n",
                               folder);
    }
    return g_string_free(out, false);
}

static bool take_choice(const char *word, WeirQuestion *question)
{
    for (const Choice *each = choices; each < choices + G_N_ELEMENTS(choices); each++) {
        if (g_ascii_strcasecmp(word, each->word) == 0 &&
            (question->folder || !each->whole_folder)) {
            question->answer = each->answer;
            question->whole_folder = each->whole_folder;
            return true;
        }
    }
    return false;
}

/* A whole line is needed, so that neither a stray key nor the terminal's reply to a query of the
 * program's is an answer. */
static void choose(const Terminal *terminal, int cancel, Inquiry *inquiry)
{
    g_autofree char *brief = describe(inquiry, false);
    g_autofree char *full = describe(inquiry, true);

    terminal_write(terminal, brief);
    if (!g_str_equal(brief, full))
        terminal_write(terminal, "  v  view what is not shown\n");
    for (;;) {
        terminal_write(terminal, "Allow? [y/r/a/n/d] ");
        g_autofree char *line = terminal_read_line(terminal, cancel);
        if (!line) {
            terminal_write(terminal, "\nweir: the question is closed, and nothing was allowed\n");
            return;
        }
        if (take_choice(g_strstrip(line), &inquiry->question))
            return;
        if (g_ascii_strcasecmp(line, "v") == 0)
            terminal_write(terminal, full);
    }
}

static bool knows_password(const Asking *asking, const Terminal *terminal, int cancel)
{
    for (;;) {
        g_autoptr(Secret) password =
            secret_read_terminal(terminal->fd, "Password (Ctrl-D denies): ", cancel);
        if (!password)
            return false;
        if (secret_is_password(asking->key, password, asking->password_hash))
            return true;
        terminal_write(terminal, "That is not the password.\n");
    }
}

void dialogue_on_terminal(const Asking *asking, const Terminal *terminal, int cancel,
                          Inquiry *inquiry)
{
    WeirQuestion *question = &inquiry->question;

    question->answer = WEIR_ANSWER_DENY_ONCE;
    choose(terminal, cancel, inquiry);
    if (answer_allows(question->answer) && asking->password_hash &&
        !knows_password(asking, terminal, cancel)) {
        question->answer = WEIR_ANSWER_DENY_ONCE;
        question->whole_folder = false;
    }
}
