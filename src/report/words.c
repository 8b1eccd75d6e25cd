#include "report/words.h"

#include <string.h>

#include "report/printable.h"

#define VOCABULARY(name, ...)                                                                      \
    static const char *const name##_names[] = {__VA_ARGS__};                                       \
    const Vocabulary name##_words = {name##_names, G_N_ELEMENTS(name##_names)}

/* In the order of the enumerations in weir.h. */
VOCABULARY(access_kind, "read", "write", "probe", "enumerate", "execute");
VOCABULARY(connection_kind, "connect", "bind", "listen", "send");
VOCABULARY(family, "ipv4", "ipv6", "unix");
VOCABULARY(file_type, NULL, "file", "directory", "link", "special");
VOCABULARY(limit, NULL, "time", "memory", "processes");
VOCABULARY(survivor, NULL, "killed", "spared");
VOCABULARY(answer, "open", "withdrawn", "nobody", "deny-once", "deny-for-run", "allow-once",
           "allow-for-run", "allow-always");
VOCABULARY(sink_kind, "write", "send", "branch", "address", "jump", "exec", "path");
VOCABULARY(via, "pipe", "socket", "file", "argument", "environment", "fork");
VOCABULARY(selector_kind, "file", "glob", "stdin", "network", "argv", "env");
VOCABULARY(rule, "out-of-bounds-read", "out-of-bounds-write", "use-after-free", "double-free",
           "null-dereference", "division-by-zero", "format-string", "allocation-size",
           "control-flow", "command-injection", "crash");
VOCABULARY(right, "read", "list", "probe-existing", "probe-absent", "execute", "write", "mkdir",
           "link");
/* And in solving.h. */
VOCABULARY(aim, "branch", "jump", "state", "bounds", "divisor", "size", "keyword");
VOCABULARY(fit, "path", "last-condition", "rewritten");
VOCABULARY(turn, NULL, "turned", "same-way", "not-reached");

void words_append_integer(GString *out, uint64_t number)
{
    char digits[sizeof "18446744073709551615"];
    char *end = digits + sizeof digits;
    char *start = end;

    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    words_append_text(out, start, (size_t)(end - start));
}

void words_append_decimal(GString *out, double number, int decimals)
{
    const char format[] = {'%', '.', (char)('0' + decimals), 'f', '\0'};
    char digits[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append(out, g_ascii_formatd(digits, sizeof digits, format, number));
}

void words_append_duration(GString *out, double ms)
{
    if (ms < 999.5) {
        words_append_decimal(out, ms, ms < 9.95 ? 1 : 0);
        g_string_append(out, "ms");
    } else if (ms < 59950) {
        words_append_decimal(out, ms / 1000, 1);
        g_string_append_c(out, 's');
    } else {
        unsigned long seconds = (unsigned long)(ms / 1000 + 0.5);
        g_string_append_printf(out, "%lum%02lus", seconds / 60, seconds % 60);
    }
}

void words_append_count(GString *out, size_t count, const char *noun)
{
    g_string_append_printf(out, "%zu %s", count, noun);
    if (count != 1)
        g_string_append(out, g_str_has_suffix(noun, "s") ? "es" : "s");
}

void words_append_command(GString *out, const char *const *argv)
{
    for (const char *const *word = argv; *word; word++) {
        const char *quote = "";
        if (strchr(*word, '\''))
            quote = "\"";
        else if (!**word || strpbrk(*word, " \""))
            quote = "'";

        if (word != argv)
            g_string_append_c(out, ' ');
        g_string_append(out, quote);
        printable_append(out, *word);
        g_string_append(out, quote);
    }
}

void words_append_for_shell(GString *out, const char *text)
{
    static const char plain[] = G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/._-+:@,=%";
    g_autoptr(GString) shown = g_string_new(NULL);

    printable_append(shown, text);
    if (*text && !text[strspn(text, plain)]) {
        g_string_append(out, text);
        return;
    }

    /* In $'...' a shell reads the escapes of printable_append. */
    bool has_escapes = strchr(shown->str, '\\') != NULL;
    g_string_replace(shown, "'", has_escapes ? "\\x27" : "'\\''", 0);
    g_string_append_printf(out, "%s'%s'", has_escapes ? "$" : "", shown->str);
}

void words_append_exit(GString *out, WeirExit exit)
{
    if (exit.kind == WEIR_EXIT_UNKNOWN)
        g_string_append(out, "was not seen to end");
    else if (exit.kind == WEIR_EXIT_CODE)
        g_string_append_printf(out, "exited with %d", exit.value);
    else if (sigabbrev_np(exit.value))
        g_string_append_printf(out, "was killed by SIG%s", sigabbrev_np(exit.value));
    else
        g_string_append_printf(out, "was killed by signal %d", exit.value);
}

void words_append_outcome(GString *out, const WeirOutcome *outcome)
{
    if (outcome->limit == WEIR_LIMIT_TIME)
        g_string_append(out, "timed out");
    else if (outcome->limit != WEIR_LIMIT_NONE)
        g_string_append_printf(out, "went over its limit of %s", limit_words.names[outcome->limit]);
    else if (outcome->cancelled)
        g_string_append(out, "was cancelled");
    else
        words_append_exit(out, outcome->exit);
    g_string_append(out, " after ");
    words_append_duration(out, outcome->wall_ms);
}
