/* The names and phrases that the forms of a report share. None depends on the locale. */
#pragma once

#include <glib.h>
#include <string.h>

#include "weir/weir.h"

/* The name of each value of an enumeration. A value that is left unsaid has NULL. */
typedef struct {
    const char *const *names;
    size_t count;
} Vocabulary;

extern const Vocabulary access_kind_words, connection_kind_words, family_words, file_type_words,
    limit_words, survivor_words, answer_words, sink_kind_words, selector_kind_words, rule_words;
extern const Vocabulary aim_words, fit_words, turn_words;
/* By the number of the right's bit. */
extern const Vocabulary right_words, via_words;

/* These are for lists of millions, where printf and GLib's calls would be most of the cost. */
static inline void words_append_text(GString *out, const char *text, size_t length)
{
    if (out->len + length >= out->allocated_len) {
        g_string_append_len(out, text, (gssize)length);
        return;
    }
    *(char *)mempcpy(out->str + out->len, text, length) = '\0';
    out->len += length;
}
#define words_append_literal(out, text) words_append_text(out, "" text, sizeof(text) - 1)
void words_append_integer(GString *out, uint64_t number);

void words_append_decimal(GString *out, double number, int decimals);
/* "0.4ms", "41ms", "1.2s" or "3m05s" */
void words_append_duration(GString *out, double ms);
/* "1 file", "2 files" or "2 processes" */
void words_append_count(GString *out, size_t count, const char *noun);
/* Printable words, quoted where their limits would be unclear. */
void words_append_command(GString *out, const char *const *argv);
/* One printable word that a shell reads back as text. */
void words_append_for_shell(GString *out, const char *text);
/* "exited with 0", "was killed by SIGSEGV" or "was not seen to end" */
void words_append_exit(GString *out, WeirExit exit);
/* The same for a whole run, which may also have passed a limit or been cancelled. */
void words_append_outcome(GString *out, const WeirOutcome *outcome);
