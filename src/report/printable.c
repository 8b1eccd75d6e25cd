#include "report/printable.h"

#include <string.h>

#include "weir/weir.h"

/* Format characters include those that reorder or hide the text around them. */
static bool shows_as_itself(gunichar character)
{
    switch (g_unichar_type(character)) {
    case G_UNICODE_CONTROL:
    case G_UNICODE_FORMAT:
    case G_UNICODE_LINE_SEPARATOR:
    case G_UNICODE_PARAGRAPH_SEPARATOR:
        return false;
    default:
        return character != '\\';
    }
}

static void append_escape(GString *out, char byte)
{
    static const char named[] = "\\\n\r\t";
    const char *found = strchr(named, byte);

    if (found)
        g_string_append_printf(out, "\\%c", "\\nrt"[found - named]);
    else
        g_string_append_printf(out, "\\x%02x", (unsigned char)byte);
}

void printable_append(GString *out, const char *text)
{
    while (*text) {
        gunichar character = g_utf8_get_char_validated(text, -1);

        if (g_unichar_validate(character) && shows_as_itself(character)) {
            for (const char *next = g_utf8_next_char(text); text < next; text++)
                g_string_append_c(out, *text);
        } else {
            append_escape(out, *text++);
        }
    }
}

char *weir_printable(const char *text)
{
    GString *out = g_string_new(NULL);

    printable_append(out, text);
    return g_string_free(out, false);
}

char *printable_keeping_escapes(const char *text)
{
    GString *out = g_string_new(NULL);

    printable_append(out, text);
    g_string_replace(out, "\\\\", "\\", 0);
    return g_string_free(out, false);
}
