#include "report/make_name.h"

#include <glob.h>
#include <string.h>

/* These have no escape that both tools know, in both a prerequisite and its empty rule. */
#define UNSPELLABLE "%*;=?|"
/* These would join the colon or the line break that follows the name. */
#define UNSPELLABLE_AT_END " &:"
/* Make takes these as they are, and Ninja 1.11 as the end of a name. */
#define NINJA_SEPARATORS "\"&'<>^`"

bool make_name_is_reserved(const char *name)
{
    static const char *const directives[] = {
        "define", "else",     "endef",    "endif",    "export",   "ifdef",    "ifeq",
        "ifndef", "ifneq",    "include",  "load",     "vpath",    "override", "private",
        "-load",  "-include", "sinclude", "undefine", "unexport", NULL,
    };
    bool special_target = name[0] == '.' && g_ascii_isupper(name[1]) && !strchr(name, '/');

    return special_target || name[0] == '~' || g_str_has_prefix(name, "-l") ||
           g_strv_contains(directives, name);
}

static bool needs_wildcard(const char *at, bool is_target)
{
    if (*at == '%' && is_target)
        return false;
    if (*at == '\\')
        return !g_ascii_isalnum(at[1]);
    return g_ascii_iscntrl(*at) || strchr(UNSPELLABLE, *at) ||
           (!at[1] && strchr(UNSPELLABLE_AT_END, *at));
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

static bool append_name(GString *out, const char *name, bool is_pattern, bool is_target)
{
    for (const char *at = name; *at; at++)
        is_pattern |= needs_wildcard(at, is_target);

    for (const char *at = name; *at; at++) {
        if (needs_wildcard(at, is_target) || (is_pattern && strchr("[\\", *at))) {
            g_string_append_c(out, '?');
            continue;
        }
        if (*at == '$')
            g_string_append_c(out, '$');
        else if (strchr(" #%:", *at))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at);
    }
    /* Make takes "a(b)" as a member of an archive, even out of a wildcard. With this it finds no
     * file and always rebuilds, while Ninja skips the mark. */
    if (!is_target && g_str_has_suffix(name, ")"))
        g_string_append_c(out, '?');
    return !is_pattern && !strpbrk(name, NINJA_SEPARATORS);
}

bool make_name_append_prerequisite(GString *out, const char *name, const char *path)
{
    return append_name(out, name, brackets_match_a_file(path), false);
}

void make_name_append_target(GString *out, const char *name)
{
    append_name(out, name, false, true);
}
