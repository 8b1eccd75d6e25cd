#include "record/compare.h"

#include <inttypes.h>

#include "record/decoder.h"
#include "report/error.h"

typedef struct {
    Recording *recording;
    const RecordedImage *recorded;
    const char *replayed_path;
    Comparison *result;
} Pair;

typedef struct {
    Decoder *decoder;
    Step step;
    bool has_step;
} Side;

static void side_clear(Side *side)
{
    g_clear_pointer(&side->decoder, decoder_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Side, side_clear)

static Decoder *open_recorded(const Pair *pair, WeirError **error)
{
    const char *name = pair->recorded->trace;
    g_autofree char *path = g_build_filename(pair->recording->directory, name, NULL);
    int fd = recording_open_file(pair->recording, name, error);

    return fd < 0 ? NULL : decoder_new(fd, path, pair->recording, error);
}

static bool is_sound(const Side *side, WeirError **error)
{
    const WeirError *damage = side->has_step ? NULL : decoder_damage(side->decoder);

    return !damage || error_set(error, WEIR_STEP_READ, NULL, 0, "%s", damage->message);
}

/* from is where the instructions before it ended. */
static void advance(Side *side, uint64_t *from)
{
    do {
        if (side->step.instructions)
            *from = side->step.last;
        side->has_step = decoder_next(side->decoder, &side->step);
    } while (side->has_step && !step_is_block(&side->step) && side->step.arrival != ARRIVAL_ASTRAY);
}

static void append_place(GString *out, const char *label, const Side *side, uint64_t address)
{
    g_string_append_printf(out, "\n  %-9s %" PRIx64 "  ", label, address);
    modules_append_place(decoder_modules(side->decoder), out, address);
}

static void append_next(GString *out, const char *label, const Side *side)
{
    if (side->has_step)
        append_place(out, label, side, side->step.address);
    else
        g_string_append_printf(out, "\n  %-9s the thread's end", label);
}

static void append_image(GString *out, const char *name, const char *path)
{
    g_autofree char *text = g_strdup_printf("image %s (%s)", name, path);
    g_autofree char *shown = weir_printable(text);

    g_string_append(out, shown);
}

static bool compare_thread(const Pair *pair, uint64_t thread, WeirError **error)
{
    g_auto(Side) then = {.decoder = open_recorded(pair, error)};
    g_auto(Side) now = {
        .decoder = then.decoder ? decoder_open(pair->replayed_path, pair->recording, error) : NULL};
    uint64_t blocks = 0;
    uint64_t from = 0;
    if (!now.decoder)
        return false;

    decoder_follow(then.decoder, thread, 0);
    decoder_follow(now.decoder, thread, 0);
    for (;; blocks += step_is_block(&then.step)) {
        advance(&now, &from);
        advance(&then, &from);
        if (!then.has_step || !now.has_step || then.step.address != now.step.address)
            break;
    }
    pair->result->blocks += blocks;
    if (!is_sound(&then, error) || !is_sound(&now, error))
        return false;
    if (pair->result->is_partial ? !then.has_step || !now.has_step
                                 : !then.has_step && !now.has_step)
        return true;

    GString *text = g_string_new(NULL);
    g_string_printf(text, "at block %" PRIu64 " of thread %" PRIu64 " in ", blocks + 1, thread);
    append_image(text, pair->recorded->name, pair->recorded->path);
    if (from)
        append_place(text, "after", &then, from);
    append_next(text, "recorded", &then);
    append_next(text, "replayed", &now);
    pair->result->difference = g_string_free(text, false);
    return true;
}

static bool compare_image(Pair pair, const CapturedImage *replayed, const char *folder,
                          WeirError **error)
{
    Comparison *result = pair.result;
    g_autofree char *path = g_build_filename(folder, replayed->trace, NULL);
    guint threads =
        MAX(MIN(pair.recorded->threads, replayed->threads->len + 1), replayed->threads->len);

    pair.replayed_path = path;
    for (guint thread = 1; thread <= MAX(threads, 1) && !result->difference; thread++) {
        if (!compare_thread(&pair, thread, error))
            return false;
        result->threads++;
    }
    result->images++;
    return true;
}

static void note_lone_image(Comparison *result, const char *name, const char *path,
                            const char *side)
{
    GString *text = g_string_new("in that ");

    append_image(text, name, path);
    g_string_append_printf(text, " ran only in the %s", side);
    result->difference = g_string_free(text, false);
}

bool compare_runs(Recording *recording, const Capture *capture, const char *folder,
                  Comparison *comparison, WeirError **error)
{
    g_autoptr(GHashTable) unmatched = g_hash_table_new(g_str_hash, g_str_equal);
    const CapturedImage *replayed = NULL;

    for (size_t i = 0; (replayed = capture_image(capture, i)); i++) {
        if (replayed->trace)
            g_hash_table_insert(unmatched, replayed->name, (void *)replayed);
    }
    for (guint i = 0; i < recording->images->len && !comparison->difference; i++) {
        const RecordedImage *recorded = recording->images->pdata[i];
        replayed = g_hash_table_lookup(unmatched, recorded->name);
        g_hash_table_remove(unmatched, recorded->name);
        if (!recorded->trace || (!replayed && comparison->is_partial))
            continue;
        if (!replayed)
            note_lone_image(comparison, recorded->name, recorded->path, "recording");
        else if (!compare_image((Pair){recording, recorded, NULL, comparison}, replayed, folder,
                                error))
            return false;
    }
    for (size_t i = 0; !comparison->difference && (replayed = capture_image(capture, i)); i++) {
        if (!comparison->is_partial && g_hash_table_contains(unmatched, replayed->name))
            note_lone_image(comparison, replayed->name, replayed->path, "replay");
    }
    return true;
}
