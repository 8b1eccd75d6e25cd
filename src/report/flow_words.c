#include "report/flow_words.h"

#include <inttypes.h>

#include "report/footprint.h"
#include "report/layout.h"
#include "report/printable.h"

enum { RANGES_SHOWN = 3, NAME_COLUMNS = 40, GROUP = 1000 };

bool file_is_system_header(const char *file)
{
    static const char *const folders[] = {"/usr/include", "/usr/lib", "/rustc", NULL};

    return path_within_any(file, folders);
}

void words_append_short(GString *out, const char *text)
{
    g_autoptr(GString) shown = g_string_new(NULL);

    printable_append(shown, text);
    layout_shorten(shown, NAME_COLUMNS);
    g_string_append(out, shown->str);
}

void words_append_name(GString *out, const char *name, const Places *places)
{
    g_autofree char *near = places ? places_name(places, name, false) : NULL;

    if (near)
        words_append_short(out, near);
    else
        printable_append(out, name);
}

/* Code is often built far from where it runs, and then its last name says enough. */
static void append_code_name(GString *out, const char *path, const Places *places)
{
    bool is_far = places && path_relative(path, places->project) == path;

    words_append_name(out, is_far ? path_last_name(path) : path, places);
}

void words_append_place(GString *out, const WeirLocation *location, const Places *places)
{
    if (location->file) {
        append_code_name(out, location->file, places);
        g_string_append_printf(out, ":%" PRIu32, location->line);
    } else if (location->module) {
        append_code_name(out, location->module, places);
        g_string_append_printf(out, "+0x%" PRIx64, location->offset);
    } else {
        g_string_append_printf(out, "0x%" PRIx64, location->offset);
    }
}

void words_append_location(GString *out, const WeirLocation *location, const Places *places)
{
    words_append_place(out, location, places);
    if (!location->function)
        return;
    g_string_append(out, " in ");
    if (places)
        words_append_short(out, location->function);
    else
        printable_append(out, location->function);
}

void words_append_grouped(GString *out, uint64_t number)
{
    if (number < GROUP) {
        g_string_append_printf(out, "%" PRIu64, number);
        return;
    }
    words_append_grouped(out, number / GROUP);
    g_string_append_printf(out, ",%03" PRIu64, number % GROUP);
}

void words_append_size(GString *out, uint64_t bytes)
{
    words_append_grouped(out, bytes);
    g_string_append(out, bytes == 1 ? " byte" : " bytes");
}

void words_append_bytes(GString *out, const Ranges *ranges)
{
    const WeirRange *items = ranges->items;
    uint64_t bytes = ranges_bytes(ranges);

    if (ranges->count > RANGES_SHOWN) {
        words_append_size(out, bytes);
        g_string_append_printf(out, " between %" PRIu64 " and %" PRIu64, items->start,
                               items[ranges->count - 1].end - 1);
        return;
    }
    g_string_append(out, bytes == 1 ? "byte " : "bytes ");
    for (size_t i = 0; i < ranges->count; i++) {
        if (i)
            g_string_append(out, i + 1 < ranges->count ? ", " : " and ");
        g_string_append_printf(out, "%" PRIu64, items[i].start);
        if (items[i].end - items[i].start > 1)
            g_string_append_printf(out, " to %" PRIu64, items[i].end - 1);
    }
}
