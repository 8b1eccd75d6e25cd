#include "cli/wording.h"

#include <string.h>

#include "report/printable.h"

#define MARGIN "\n    "

enum { ENCODED_BYTES = 3, GAP_BYTES = 40, FIXED_WORDS_BYTES = 130, SHARE_OF_A_PROGRAM = 8 };

typedef struct {
    const char *action;
    const char *words;
    const char *before_detail;
} Phrase;

static const Phrase phrases[] = {
    {"read", "read", NULL},
    {"write", "write to", "by changing"},
    {"probe", "look for", NULL},
    {"list", "list the folder", NULL},
    {"execute", "execute", "with the command line"},
    {"make", "create", NULL},
    {"remove", "remove", NULL},
    {"rename", "rename", "to"},
    {"link", "make a link to", "with the name"},
    {"connect", "connect to", NULL},
    {"bind", "take the address", NULL},
    {"listen", "accept connections at", NULL},
    {"send", "send to", NULL},
    {"secret", "read the secret", "and lose the network, which has been used for"},
    {"call", "make the system call", NULL},
};

static const Phrase phrases_for_new_names[] = {
    {"rename", "create or replace", "by renaming"},
    {"link", "make the link", "to"},
};

static size_t cost_of(char byte)
{
    return byte == '%' || byte == '\n' ? ENCODED_BYTES : 1;
}

static size_t total_cost(const char *text)
{
    size_t cost = 0;

    for (; *text; text++)
        cost += cost_of(*text);
    return cost;
}

static bool is_blank(gunichar character)
{
    /* Fillers and an empty Braille cell, which are letters or symbols to Unicode. */
    static const gunichar unseen[] = {0x115f, 0x1160, 0x2800, 0x3164, 0xffa0};

    for (size_t i = 0; i < G_N_ELEMENTS(unseen); i++) {
        if (character == unseen[i])
            return true;
    }
    return g_unichar_isspace(character);
}

/* A run of blanks could push the rest out of sight, or onto what seems a line of weir's own. */
static GString *expose_blanks(const char *printable)
{
    GString *out = g_string_new(NULL);

    for (const char *at = printable; *at;) {
        const char *next = g_utf8_next_char(at);
        bool is_lone_space = *at == ' ' && at > printable && at[-1] != ' ' && *next;
        bool is_shown = is_lone_space || !is_blank(g_utf8_get_char(at));
        for (; at < next; at++) {
            if (is_shown)
                g_string_append_c(out, *at);
            else
                g_string_append_printf(out, "\\x%02x", (unsigned char)*at);
        }
    }
    return out;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

static char *fit(const char *printable, size_t most_bytes)
{
    GString *text = expose_blanks(printable);
    if (total_cost(text->str) <= most_bytes)
        return g_string_free(text, false);

    size_t half = (MAX(most_bytes, GAP_BYTES) - GAP_BYTES) / 2;
    size_t head = 0;
    size_t tail = text->len;
    for (size_t cost = 0; (cost += cost_of(text->str[head])) <= half;)
        head++;
    for (size_t cost = 0; (cost += cost_of(text->str[tail - 1])) <= half;)
        tail--;
    while (continues_character(text->str[head]))
        head--;
    while (continues_character(text->str[tail]))
        tail++;

    /* No name can hold two spaces in a row by now, so none can imitate this. */
    g_autofree char *gap = g_strdup_printf("  [%zu bytes not shown]  ", tail - head);
    g_string_erase(text, (gssize)head, (gssize)(tail - head));
    return g_string_free(g_string_insert(text, (gssize)head, gap), false);
}

char *wording_of_path(const char *path, size_t most_bytes)
{
    g_autofree char *printable = weir_printable(path);

    return fit(printable, most_bytes);
}

char *wording_of_call(const char *line, size_t most_bytes)
{
    g_autofree char *printable = printable_keeping_escapes(line);

    return fit(printable, most_bytes);
}

static Phrase find_phrase(const WeirQuestion *question)
{
    const char *action = question->action;
    const Phrase *table = question->is_new_name ? phrases_for_new_names : phrases;
    size_t count =
        question->is_new_name ? G_N_ELEMENTS(phrases_for_new_names) : G_N_ELEMENTS(phrases);

    for (size_t i = 0; i < count; i++) {
        if (g_str_equal(table[i].action, action))
            return table[i];
    }
    return (Phrase){action, action, NULL};
}

char *wording_of_inquiry(const Inquiry *inquiry, size_t most_bytes)
{
    const WeirQuestion *question = &inquiry->question;
    Phrase phrase = find_phrase(question);
    g_autofree char *program = wording_of_path(inquiry->program, most_bytes / SHARE_OF_A_PROGRAM);
    GString *out = g_string_new(program);

    g_string_append_printf(out, " (pid %d", inquiry->pid);
    if (inquiry->script) {
        g_autofree char *script = wording_of_path(inquiry->script, most_bytes / SHARE_OF_A_PROGRAM);
        g_string_append_printf(out, ", running %s", script);
    }

    bool has_detail = question->detail && *question->detail;
    size_t room = most_bytes - total_cost(out->str) - FIXED_WORDS_BYTES;
    g_autofree char *target = g_str_equal(question->action, "call")
                                  ? wording_of_call(question->target, room)
                                  : wording_of_path(question->target, has_detail ? room / 2 : room);
    g_string_append_printf(out, ") wants to %s" MARGIN "%s", phrase.words, target);
    if (has_detail) {
        g_autofree char *detail =
            wording_of_path(question->detail, room - MIN(room, total_cost(target)));
        g_string_append_printf(out, "\n%s" MARGIN "%s",
                               phrase.before_detail ? phrase.before_detail : "with", detail);
    }
    return g_string_free(out, false);
}
