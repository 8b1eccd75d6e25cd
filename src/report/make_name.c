#include "report/make_name.h"

#include <glob.h>
#include <string.h>

/* These would join the colon or the line break that follows the name. */
#define JOINING_AT_END " &:"
/* Ninja 1.11 ends a name at these, or takes Make's spelling of them for another name. */
#define LOST_ON_NINJA "\"%&';<=>^`|"

bool make_name_is_reserved(const char *name)
{
    static const char *const directives[] = {
        "define", "else",     "endef",    "endif",    "export",   "ifdef",    "ifeq",
        "ifndef", "ifneq",    "include",  "load",     "vpath",    "override", "private",
        "-load",  "-include", "sinclude", "undefine", "unexport", NULL,
    };
    bool special_target = name[0] == '.' && g_ascii_isupper(name[1]) && !strchr(name, '/');

    return special_target || name[0] == '~' || g_ascii_isspace(name[0]) ||
           g_str_has_prefix(name, "-l") || g_strv_contains(directives, name);
}

/* Whether the character has no escape, and so has to be matched by a pattern. */
static bool needs_brackets(const char *at)
{
    if (*at == '\\')
        return !g_ascii_isalnum(at[1]);
    return g_ascii_iscntrl(*at) || strchr("*?", *at) || (!at[1] && strchr(JOINING_AT_END, *at));
}

/* Make tries "a[b]" as a pattern, and takes it as a name only when that matches nothing. */
static bool brackets_match_a_file(const char *path)
{
    if (!strchr(path, '['))
        return false;

    glob_t matches;
    bool found = glob(path, GLOB_NOSORT, NULL, &matches) == 0;
    globfree(&matches);
    return found;
}

static void append_character(GString *out, char character, MakePlace place)
{
    /* Make looks for these two before it expands the line, and skips what is in a call. */
    if (character == '=' || character == ';') {
        g_string_append(out, character == '=' ? "$(strip =)" : "$(strip \\;)");
        return;
    }
    if (character == '$')
        g_string_append_c(out, '$');
    else if (strchr(place == MAKE_PREREQUISITE ? " #:|" : " #:%", character))
        g_string_append_c(out, '\\');
    g_string_append_c(out, character);
}

bool make_name_append(GString *out, const char *name, const char *path, MakePlace place)
{
    bool is_pattern = path && brackets_match_a_file(path);
    for (const char *at = name; *at; at++)
        is_pattern |= needs_brackets(at);

    for (const char *at = name; *at; at++) {
        if (g_ascii_iscntrl(*at)) {
            g_string_append(out, "[[\\:cntrl\\:]]");
        } else if (is_pattern && *at == '\\') {
            g_string_append(out, "[\\\\]");
        } else if (is_pattern && (*at == '[' || needs_brackets(at))) {
            g_string_append_c(out, '[');
            append_character(out, *at, place);
            g_string_append_c(out, ']');
        } else {
            append_character(out, *at, place);
        }
    }
    /* Make takes "a(b)" as a member of an archive, even out of a pattern. With this mark it finds
     * no file and always rebuilds, while Ninja skips the mark. */
    if (place != MAKE_TARGET && g_str_has_suffix(name, ")"))
        g_string_append_c(out, '<');
    return !is_pattern && !strpbrk(name, LOST_ON_NINJA);
}
