#include "policy/expand.h"

#include <glib.h>
#include <string.h>

#include "weir/weir.h"

#define NAME_START G_CSET_A_2_Z G_CSET_a_2_z "_"

/* An empty one would turn "$OUT/" into the root. */
static char *append_variable(GString *out, const char *name)
{
    const char *value = g_getenv(name);

    if (!value || !*value)
        return g_strdup_printf("the variable %.80s is %s", name, value ? "empty" : "not set");
    g_string_append(out, value);
    return NULL;
}

/* *text is just past a dollar sign. */
static char *append_reference(GString *out, const char **text)
{
    bool braced = **text == '{';
    const char *start = *text + braced;
    size_t length = strspn(start, NAME_START) ? strspn(start, NAME_START G_CSET_DIGITS) : 0;

    if (braced && (length == 0 || start[length] != '}'))
        return g_strdup("expected a variable as in ${NAME}; $$ is a plain dollar sign");
    if (length == 0) {
        g_string_append_c(out, '$');
        *text += **text == '$';
        return NULL;
    }

    g_autofree char *name = g_strndup(start, length);
    *text = start + length + braced;
    return append_variable(out, name);
}

char *expand_text(const char *text, char **problem)
{
    GString *out = g_string_new(NULL);

    *problem = NULL;
    if (*text == '~') {
        text++;
        *problem = !*text || *text == '/'
                       ? append_variable(out, "HOME")
                       : g_strdup("~ stands only for your own home; write ~/NAME, or ./~NAME");
    }
    while (*text && !*problem) {
        char byte = *text++;
        if (byte == '$')
            *problem = append_reference(out, &text);
        else
            g_string_append_c(out, byte);
    }
    return g_string_free(out, *problem != NULL);
}

char *expand_escape(const char *path)
{
    GString *out = g_string_new(path);

    g_string_replace(out, "$", "$$", 0);
    g_string_prepend(out, *path == '~' || *path == ' ' ? "./" : "");
    return g_string_free(g_string_append(out, g_str_has_suffix(path, " ") ? "/" : ""), false);
}
