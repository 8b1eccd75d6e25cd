#include "cve/trail.h"

#include <stdlib.h>
#include <string.h>

#include "cve/checkout.h"
#include "cve/child.h"
#include "cve/code.h"

/* A range of a hunk's header. An empty one is taken to be in front of its start. */
typedef struct {
    guint start;
    guint count;
} Span;

void trail_free(Trail *trail)
{
    if (trail)
        g_array_unref(trail->lines);
    g_free(trail);
}

static int compare_lines(const void *a, const void *b)
{
    return (*(const guint *)a > *(const guint *)b) - (*(const guint *)a < *(const guint *)b);
}

bool trail_holds(const Trail *trail, const char *file, double line)
{
    guint whole = line >= 0 && line < G_MAXINT ? (guint)line : 0;

    return file == trail->file && g_array_binary_search(trail->lines, &whole, compare_lines, NULL);
}

static const char *find_new_name(const Entry *entry, const char *file)
{
    g_autofree char *repository = g_build_filename(entry->sides[POST].directory, ".git", NULL);
    g_autoptr(GString) output = g_string_new(NULL);

    checkout_git(repository, output, NULL, "diff-tree", "-r", "-z", "-M", "--name-status",
                 "--diff-filter=R", entry->sides[PRE].commit, entry->sides[POST].commit, "--",
                 NULL);

    g_auto(GStrv) words = g_strsplit(output->str, "\n", -1);
    for (char **word = words; word[0] && word[1] && word[2]; word += 3) {
        if (g_str_equal(word[1], file))
            return g_intern_string(word[2]);
    }
    return NULL;
}

/* White space is ignored, so that a line which was only indented is still that line. */
static GStrv compare_files(const char *before, const char *after)
{
    const char *argv[] = {"git",
                          "diff",
                          "--no-index",
                          "--no-ext-diff",
                          "--no-textconv",
                          "--no-color",
                          "--text",
                          "--ignore-all-space",
                          "--unified=0",
                          "--inter-hunk-context=0",
                          "--diff-algorithm=myers",
                          "--",
                          before,
                          after,
                          NULL};
    g_auto(GStrv) environment = checkout_git_environment();
    g_autoptr(GString) output = g_string_new(NULL);
    Ending ending;

    if (!child_run(&(Child){argv, "/", environment, .output = output}, &ending, NULL) ||
        ending.exit.kind != WEIR_EXIT_CODE || ending.exit.value > 1 || ending.overflowed)
        return NULL;
    return g_strsplit(output->str, "\n", -1);
}

static Span read_span(const char *header, char sign)
{
    char *end = NULL;
    Span span = {strtoul(strchrnul(header, sign) + 1, &end, 10), 1};

    if (*end == ',')
        span.count = strtoul(end + 1, NULL, 10);
    span.start += span.count == 0;
    return span;
}

/* A line that was cut, with nothing in its place, and added elsewhere has only moved. */
static void add_moved(Trail *trail, char **diff, const char *text)
{
    guint next = 0;

    for (; *diff; diff++) {
        if (g_str_has_prefix(*diff, "@@ -"))
            next = read_span(*diff, '+').start;
        if (!next || **diff != '+')
            continue;
        if (g_str_equal(g_strstrip(*diff + 1), text))
            g_array_append_val(trail->lines, next);
        next++;
    }
}

static void follow(Trail *trail, char **diff, guint line)
{
    guint unchanged = line;

    for (char **header = diff; *header; header++) {
        if (!g_str_has_prefix(*header, "@@ -"))
            continue;
        Span old = read_span(*header, '-');
        Span new = read_span(*header, '+');
        if (line < old.start)
            break;
        if (line >= old.start + old.count) {
            unchanged = line - (old.start + old.count) + (new.start + new.count);
            continue;
        }

        for (guint each = new.start; each < new.start + new.count; each++)
            g_array_append_val(trail->lines, each);
        if (!new.count &&
            g_strv_length(header) > 1 + line - old.start &&*header[1 + line - old.start]) {
            g_autofree char *text = g_strstrip(g_strdup(header[1 + line - old.start] + 1));
            add_moved(trail, diff, text);
        }
        return;
    }
    g_array_append_val(trail->lines, unchanged);
}

Trail *trail_follow(const Entry *entry, const Weakness *weakness)
{
    const char *file = side_normal_path(&entry->sides[PRE], weakness->file);
    g_autofree char *before = code_locate(entry->sides[PRE].directory, file);
    g_autofree char *after = code_locate(entry->sides[POST].directory, file);
    if (!before || weakness->line < 1 || weakness->line >= G_MAXINT)
        return NULL;
    if (!after && (file = find_new_name(entry, file)))
        after = code_locate(entry->sides[POST].directory, file);

    g_auto(GStrv) diff = after ? compare_files(before, after) : NULL;
    if (after && !diff)
        return NULL;

    Trail *trail = g_new(Trail, 1);
    *trail = (Trail){after ? file : NULL, g_array_new(false, false, sizeof(guint))};
    if (diff)
        follow(trail, diff, (guint)weakness->line);
    return trail;
}
