#include "report/story.h"

#include "report/causes.h"
#include "report/digest.h"
#include "report/flow_words.h"
#include "report/footprint.h"
#include "report/layout.h"
#include "report/report.h"
#include "report/words.h"

/* A part takes no further sentence once it has this many lines. */
enum { INPUT_LINES = 3, OUTPUT_LINES = 6, STEERED_LINES = 10, UNUSED_LINES = 3 };
enum { SOURCES_NAMED = 2, PLACES_NAMED = 3, PLACES_NAMED_WITHOUT_ORIGINS = 10 };

typedef struct {
    const WeirReport *report;
    const Places *places;
    Digest digest;
    GHashTable *steered; /* by subject's key: the groups that it steers, until that is told */
    GPtrArray *keys;     /* for each of the digest's steered groups */
} Teller;

typedef enum { MIXED, COPIED, REVERSED } Manner;

/* Some input bytes, as a sentence begins with them. */
typedef struct {
    GString *text;
    char *key; /* equal for equal bytes */
    bool plural;
} Subject;

static void subject_clear(Subject *subject)
{
    g_string_free(subject->text, true);
    g_free(subject->key);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

static void append_bytes_of(GString *out, const Teller *teller, const Ranges *ranges,
                            const char *name)
{
    words_append_bytes(out, ranges);
    g_string_append(out, " of ");
    words_append_name(out, name, teller->places);
}

static Subject subject_of(const Teller *teller, const GPtrArray *shares)
{
    GString *text = g_string_new(shares->len ? "" : "input");
    uint64_t bytes = 0;
    uint64_t mix = 0;

    for (guint i = 0; i < shares->len; i++) {
        const Share *share = shares->pdata[i];
        bytes += ranges_bytes(&share->ranges);
        mix = mix * 1000000007 + GPOINTER_TO_SIZE(share->source);
        for (size_t k = 0; k < share->ranges.count; k++)
            mix = (mix * 1000000007 + share->ranges.items[k].start) * 1000000009 +
                  share->ranges.items[k].end;
        if (shares->len <= SOURCES_NAMED) {
            g_string_append(text, i ? " and " : "");
            append_bytes_of(text, teller, &share->ranges, share->source->name);
        }
    }
    if (shares->len > SOURCES_NAMED) {
        words_append_size(text, bytes);
        g_string_append_printf(text, " of %u sources", shares->len);
    }
    return (Subject){text, g_strdup_printf("%" G_GINT64_MODIFIER "x %s", mix, text->str),
                     bytes > 1};
}

static GPtrArray *lines_new(void)
{
    return g_ptr_array_new();
}

static GStrv lines_end(GPtrArray *lines)
{
    g_ptr_array_add(lines, NULL);
    return (GStrv)g_ptr_array_free(lines, false);
}

static void add_sentence(GPtrArray *lines, const char *sentence)
{
    g_auto(GStrv) wrapped = layout_hang(sentence);

    for (char **line = wrapped; *line; line++)
        g_ptr_array_add(lines, g_strdup(*line));
}

static void add_rest(GPtrArray *lines, size_t count, const char *noun)
{
    g_autoptr(GString) text = g_string_new("and ");
    g_autofree char *more = g_strconcat("more ", noun, NULL);

    words_append_count(text, count, more);
    if (count)
        add_sentence(lines, text->str);
}

static void append_place(GString *out, const Teller *teller, const WeirLocation *location)
{
    if (location->file)
        words_append_place(out, location, teller->places);
    else
        words_append_location(out, location, teller->places);
}

static void append_places(GString *out, const Teller *teller, const GPtrArray *groups)
{
    const Group *first = groups->pdata[0];
    guint limit = first->shares->len ? PLACES_NAMED : PLACES_NAMED_WITHOUT_ORIGINS;
    guint named = groups->len > limit + 1 ? limit : groups->len;

    for (guint i = 0; i < named; i++) {
        const Group *group = groups->pdata[i];
        if (i)
            g_string_append(out, i + 1 < groups->len ? ", " : " and ");
        append_place(out, teller, group->sink->location);
    }
    if (named < groups->len)
        g_string_append_printf(out, " and %u more", groups->len - named);
}

/* " decide the branch at a.c:1, and choose the address at a.c:2". False if there is none left. */
static bool append_steering(GString *out, Teller *teller, const Subject *subject)
{
    static const struct {
        WeirSinkKind kind;
        const char *verb, *one, *many;
    } clauses[] = {
        {WEIR_SINK_BRANCH, "decide", "branch", "branches"},
        {WEIR_SINK_JUMP, "aim", "jump", "jumps"},
        {WEIR_SINK_ADDRESS, "choose", "address", "addresses"},
    };
    const GPtrArray *groups = g_hash_table_lookup(teller->steered, subject->key);
    const char *separator = " ";
    if (!groups)
        return false;

    for (size_t c = 0; c < G_N_ELEMENTS(clauses); c++) {
        g_autoptr(GPtrArray) alike = g_ptr_array_new();
        for (guint i = 0; i < groups->len; i++) {
            if (((const Group *)groups->pdata[i])->sink->kind == clauses[c].kind)
                g_ptr_array_add(alike, groups->pdata[i]);
        }
        if (alike->len == 0)
            continue;
        g_string_append_printf(out, "%s%s%s the %s at ", separator, clauses[c].verb,
                               subject->plural ? "" : "s",
                               alike->len > 1 ? clauses[c].many : clauses[c].one);
        append_places(out, teller, alike);
        separator = ", and ";
    }
    return g_hash_table_remove(teller->steered, subject->key);
}

static void append_target(GString *out, const Teller *teller, const char *target)
{
    g_autoptr(GHashTable) final_names = footprint_final_names(teller->report);
    const char *renamed = g_hash_table_lookup(final_names, target);

    if (renamed) {
        words_append_name(out, renamed, teller->places);
        g_string_append(out, " (written as ");
    }
    words_append_name(out, target, teller->places);
    g_string_append(out, renamed ? ")" : "");
}

static void append_destination(GString *out, const Teller *teller, const WeirSink *sink,
                               const Ranges *output)
{
    bool is_path = sink->kind == WEIR_SINK_PATH;

    words_append_bytes(out, output);
    if (sink->kind == WEIR_SINK_WRITE || sink->kind == WEIR_SINK_SEND) {
        g_string_append(out, sink->kind == WEIR_SINK_SEND ? " sent to " : " of ");
        append_target(out, teller, sink->target);
        return;
    }
    g_string_append(out, is_path ? " of the path \"" : " of the argument \"");
    words_append_short(out, sink->target);
    g_string_append(out, is_path ? "\", used at " : "\", executed at ");
    append_place(out, teller, sink->location);
}

static void tell_output(Teller *teller, GPtrArray *lines, const WeirSink *sink,
                        const GPtrArray *shares, const Ranges *output, Manner manner)
{
    g_auto(Subject) subject = subject_of(teller, shares);
    g_autoptr(GString) sentence = g_string_new(subject.text->str);
    const GPtrArray *steered = g_hash_table_lookup(teller->steered, subject.key);

    /* A long list of places would bury the output. */
    if (shares->len && steered && steered->len <= PLACES_NAMED &&
        append_steering(sentence, teller, &subject))
        g_string_append(sentence, ", and");
    if (manner != MIXED)
        g_string_append(sentence, subject.plural ? " become " : " becomes ");
    else
        g_string_append(sentence, subject.plural ? " go into " : " goes into ");
    append_destination(sentence, teller, sink, output);
    g_string_append(sentence, manner == REVERSED ? ", in reverse order" : "");
    add_sentence(lines, sentence->str);
}

static void tell_stretch(Teller *teller, GPtrArray *lines, const Group *group,
                         const Stretch *stretch)
{
    const Flows *flows = report_flows(teller->report);
    const Flow *flow = stretch->flow;
    const Origin *origins = flow->copy ? &stretch->copied : flow_origins(flows, flow);
    g_autoptr(GPtrArray) shares = shares_of_origins(flows, origins, flow_origin_count(flows, flow));
    Ranges output = ranges_view(&stretch->output, 1);
    Manner forwards = flow->copy ? COPIED : MIXED;

    tell_output(teller, lines, group->sink, shares, &output,
                stretch->reversed ? REVERSED : forwards);
}

static GStrv tell_outputs(Teller *teller)
{
    const GPtrArray *groups = teller->digest.outputs;
    GPtrArray *lines = lines_new();
    guint told = 0;

    for (; told < groups->len && lines->len < OUTPUT_LINES; told++) {
        const Group *group = groups->pdata[told];
        size_t others = groups->len - told - 1;
        bool has_room = lines->len + group->stretches + others <= OUTPUT_LINES;
        if (group->shares->len && group->stretches <= (has_room ? FIRST_FLOWS : 1)) {
            for (size_t i = 0; i < group->stretches; i++)
                tell_stretch(teller, lines, group, &group->first[i]);
        } else {
            tell_output(teller, lines, group->sink, group->shares, &group->output, MIXED);
        }
    }
    add_rest(lines, groups->len - told, "output");
    return lines_end(lines);
}

static GStrv tell_steered(Teller *teller)
{
    const GPtrArray *groups = teller->digest.steered;
    GPtrArray *lines = lines_new();
    size_t untold = 0;

    for (guint i = 0; i < groups->len; i++) {
        if (!g_hash_table_contains(teller->steered, teller->keys->pdata[i]))
            continue;
        if (lines->len >= STEERED_LINES) {
            untold++;
            continue;
        }

        const Group *group = groups->pdata[i];
        g_auto(Subject) subject = subject_of(teller, group->shares);
        append_steering(subject.text, teller, &subject);
        add_sentence(lines, subject.text->str);
    }
    add_rest(lines, untold, "place");
    return lines_end(lines);
}

static void index_steered(Teller *teller)
{
    for (guint i = 0; i < teller->digest.steered->len; i++) {
        Group *group = teller->digest.steered->pdata[i];
        g_auto(Subject) subject = subject_of(teller, group->shares);
        char *key = g_steal_pointer(&subject.key);

        g_ptr_array_add(teller->keys, key);
        if (!g_hash_table_contains(teller->steered, key))
            g_hash_table_insert(teller->steered, key, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(teller->steered, key), group);
    }
}

static bool describe_read(GString *out, const Teller *teller, const WeirSource *source)
{
    Ranges read = ranges_view(source->read, source->read_count);
    bool is_whole = source->has_size && ranges_bytes(&read) == source->size;

    if (read.count == 0)
        return false;
    if (is_whole) {
        g_string_append(out, "all of ");
        words_append_name(out, source->name, teller->places);
    } else {
        append_bytes_of(out, teller, &read, source->name);
    }
    if (source->has_size) {
        g_string_append(out, is_whole ? " (" : " (it has ");
        words_append_size(out, source->size);
        g_string_append_c(out, ')');
    }
    return true;
}

static bool describe_unused(GString *out, const Teller *teller, const WeirSource *source)
{
    Ranges unused = ranges_view(source->unused, source->unused_count);

    if (unused.count)
        append_bytes_of(out, teller, &unused, source->name);
    return unused.count;
}

typedef bool SourceDescriber(GString *out, const Teller *teller, const WeirSource *source);

static GPtrArray *tell_sources(const Teller *teller, SourceDescriber *describe, guint max_lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    GPtrArray *lines = lines_new();
    const WeirSource *source;
    size_t untold = 0;

    for (size_t i = 0; (source = weir_report_source(teller->report, i)); i++) {
        if (!describe(g_string_truncate(text, 0), teller, source))
            continue;
        if (lines->len < max_lines)
            add_sentence(lines, text->str);
        else
            untold++;
    }
    add_rest(lines, untold, "source");
    return lines;
}

static GStrv tell_input(const Teller *teller)
{
    GPtrArray *lines = tell_sources(teller, describe_read, INPUT_LINES);
    g_autofree char *missed = causes_for_unread_files(teller->report, teller->places);

    if (*missed)
        add_sentence(lines, missed);
    return lines_end(lines);
}

static GStrv tell_hint(const Teller *teller)
{
    GPtrArray *lines = lines_new();

    if (teller->digest.outputs->len == 0 && !weir_report_taint(teller->report)->pointers)
        add_sentence(lines, "No input reached an output. If it goes through a table, as in base64 "
                            "or a change of case, add --pointers.");
    else if (teller->digest.outputs->len == 0)
        add_sentence(lines, "No input reached an output. Output that a branch merely chose does "
                            "not count.");
    return lines_end(lines);
}

Story story_tell(const WeirReport *report, const Places *places)
{
    g_auto(Digest) digest = digest_make(report, false);
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) steered =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    Teller teller = {report, places, digest, steered, keys};
    Story story;

    index_steered(&teller);
    story.input = tell_input(&teller);
    story.outputs = tell_outputs(&teller);
    story.steered = tell_steered(&teller);
    story.unused = lines_end(tell_sources(&teller, describe_unused, UNUSED_LINES));
    story.hint = tell_hint(&teller);
    return story;
}

void story_clear(Story *story)
{
    g_strfreev(story->input);
    g_strfreev(story->outputs);
    g_strfreev(story->steered);
    g_strfreev(story->unused);
    g_strfreev(story->hint);
}
