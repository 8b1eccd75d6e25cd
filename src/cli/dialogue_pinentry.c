#include "cli/dialogue.h"

/* What is left of a description for the words around the question. */
enum { OWN_WORDS_BYTES = 80, QUESTION_BYTES = PINENTRY_MOST_BYTES - OWN_WORDS_BYTES };
enum { PROGRAM_BYTES = 100 };

/* Each of these gives its last reply. On a terminal, a button's key is its first letter. */

static PinentryReply choose_as_gravelbox(Pinentry *pinentry, Inquiry *inquiry, WeirError **error)
{
    WeirQuestion *question = &inquiry->question;
    g_autofree char *program = wording_of_path(inquiry->program, PROGRAM_BYTES);
    g_autofree char *line = wording_of_call(question->target, QUESTION_BYTES - PROGRAM_BYTES);
    g_autofree char *text = g_strdup_printf("May %s (pid %d) make this system call?\n\n%s", program,
                                            inquiry->pid, line);
    PinentryReply reply = pinentry_confirm(pinentry, text, "Allow", NULL, "Deny", error);

    if (reply == PINENTRY_OK)
        question->answer = WEIR_ANSWER_ALLOW_ONCE;
    return reply;
}

static PinentryReply choose_extent(Pinentry *pinentry, WeirQuestion *question, WeirError **error)
{
    g_autofree char *folder = wording_of_path(question->folder, QUESTION_BYTES);
    g_autofree char *text = g_strconcat(
        "Is that answer for this path only, or for all of the folder\n    ", folder, NULL);
    PinentryReply reply =
        pinentry_confirm(pinentry, text, "This path", "Whole folder", "Deny once", error);

    question->whole_folder = reply == PINENTRY_OTHER;
    if (reply == PINENTRY_CANCELLED)
        question->answer = WEIR_ANSWER_DENY_ONCE;
    return reply;
}

static PinentryReply choose(Pinentry *pinentry, Inquiry *inquiry, WeirError **error)
{
    static const WeirAnswer lasting[] = {
        [PINENTRY_OK] = WEIR_ANSWER_ALLOW_FOR_RUN,
        [PINENTRY_OTHER] = WEIR_ANSWER_ALLOW_ALWAYS,
        [PINENTRY_CANCELLED] = WEIR_ANSWER_DENY_FOR_RUN,
        [PINENTRY_FAILED] = WEIR_ANSWER_NOBODY,
    };
    WeirQuestion *question = &inquiry->question;
    g_autofree char *text = wording_of_inquiry(inquiry, QUESTION_BYTES);

    PinentryReply reply =
        pinentry_confirm(pinentry, text, "Allow once", "More choices", "Deny once", error);
    if (reply == PINENTRY_OK)
        question->answer = WEIR_ANSWER_ALLOW_ONCE;
    if (reply != PINENTRY_OTHER)
        return reply;

    reply = pinentry_confirm(pinentry, text, "Allow for this run", "Permanently allow",
                             "Deny for this run", error);
    question->answer = lasting[reply];
    return reply != PINENTRY_FAILED && question->folder ? choose_extent(pinentry, question, error)
                                                        : reply;
}

static PinentryReply demand_password(const Asking *asking, Pinentry *pinentry, WeirError **error)
{
    for (const char *complaint = NULL;; complaint = "That is not the password.") {
        g_autoptr(Secret) password = NULL;
        PinentryReply reply = pinentry_get_secret(pinentry, "Enter the password to allow it.",
                                                  "password: ", complaint, &password, error);
        if (reply != PINENTRY_OK ||
            secret_is_password(asking->key, password, asking->password_hash))
            return reply;
    }
}

bool dialogue_by_pinentry(const Asking *asking, Pinentry *pinentry, Inquiry *inquiry,
                          WeirError **error)
{
    WeirQuestion *question = &inquiry->question;

    question->answer = WEIR_ANSWER_DENY_ONCE;
    PinentryReply reply = asking->as_gravelbox ? choose_as_gravelbox(pinentry, inquiry, error)
                                               : choose(pinentry, inquiry, error);
    if (reply == PINENTRY_FAILED || !answer_allows(question->answer) || !asking->password_hash)
        return reply != PINENTRY_FAILED;

    reply = demand_password(asking, pinentry, error);
    if (reply != PINENTRY_OK) {
        question->answer = WEIR_ANSWER_DENY_ONCE;
        question->whole_folder = false;
    }
    return reply != PINENTRY_FAILED;
}
