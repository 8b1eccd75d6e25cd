#include "report/excerpts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/footprint.h"
#include "report/forms.h"
#include "report/ranges.h"
#include "report/words.h"

enum {
    MIB = 1024 * 1024,
    BLOCK = 1024,
    MOST_BYTES_OF_ONE = 4 * MIB,
    MOST_BYTES = 16 * MIB,
    LINES_AROUND = 8,
    LONGEST_LINE = 300,
    LONGEST_CODE = 16 * MIB,
    MOST_CODE_READ = 128 * MIB,
    MOST_CODE_SHOWN = 8 * MIB,
};

typedef struct {
    const char *path;
    Ranges ranges;
} Wanted;

/* In the order of asking. */
typedef struct {
    GPtrArray *files;
    GHashTable *by_path;
} Wishes;

struct Excerpts {
    char *cwd;
    char *root;
    Wishes bytes;
    Wishes lines;
};

static void wanted_free(void *wanted)
{
    ranges_clear(&((Wanted *)wanted)->ranges);
    g_free(wanted);
}

static Wishes wishes_new(void)
{
    return (Wishes){g_ptr_array_new_with_free_func(wanted_free),
                    g_hash_table_new(g_str_hash, g_str_equal)};
}

static void wishes_clear(Wishes *wishes)
{
    g_ptr_array_unref(wishes->files);
    g_hash_table_unref(wishes->by_path);
}

Excerpts *excerpts_new(const char *cwd, const char *root)
{
    return g_memdup2(&(Excerpts){g_strdup(cwd), g_strdup(root), wishes_new(), wishes_new()},
                     sizeof(Excerpts));
}

void excerpts_free(Excerpts *excerpts)
{
    wishes_clear(&excerpts->bytes);
    wishes_clear(&excerpts->lines);
    g_free(excerpts->cwd);
    g_free(excerpts->root);
    g_free(excerpts);
}

static void wish(Wishes *wishes, const char *path, uint64_t start, uint64_t end)
{
    Wanted *wanted = g_hash_table_lookup(wishes->by_path, path);

    if (!wanted) {
        wanted = g_memdup2(&(Wanted){.path = path}, sizeof *wanted);
        g_ptr_array_add(wishes->files, wanted);
        g_hash_table_insert(wishes->by_path, (void *)path, wanted);
    }
    ranges_add(&wanted->ranges, start, end);
}

void excerpts_want_bytes(Excerpts *excerpts, const char *path, uint64_t start, uint64_t end)
{
    if (start < end && end <= INT64_MAX)
        wish(&excerpts->bytes, path, start / BLOCK * BLOCK, (end + BLOCK - 1) / BLOCK * BLOCK);
}

/* A program's debug information can name any file, and so can a report from elsewhere. */
static bool is_code(const char *path)
{
    static const char endings[] =
        " c h cc cpp cxx c++ hh hpp hxx h++ tcc inc inl ipp def l y s asm "
        "m mm rs go zig d nim swift f f90 adb ads pas ml hs ";
    const char *dot = strrchr(path_last_name(path), '.');
    g_autofree char *word = dot ? g_strconcat(" ", dot + 1, " ", NULL) : NULL;

    return word && !strchr(dot, ' ') && strcasestr(endings, word);
}

void excerpts_want_code(Excerpts *excerpts, const WeirLocation *location)
{
    if (location && location->file && location->line)
        wish(&excerpts->lines, location->file, MAX(location->line, LINES_AROUND + 1) - LINES_AROUND,
             (uint64_t)location->line + LINES_AROUND + 1);
}

/* -1 unless it is a plain file: reading a device or one of the kernel's can block, or act. */
static int open_plain(const Excerpts *excerpts, const char *path, bool as_code, uint64_t *size)
{
    static const char *const kernels[] = {"/proc", "/sys", NULL};
    const char *root = as_code ? "" : excerpts->root;
    g_autofree char *whole = g_build_filename(root, *path == '/' ? "/" : excerpts->cwd, path, NULL);
    g_autofree char *real = realpath(whole, NULL);
    struct stat status;

    if (!real || !g_str_has_prefix(real, root) || real[strlen(root)] != '/' ||
        path_within_any(real, kernels) || (as_code && !is_code(real)) || stat(real, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return -1;
    *size = (uint64_t)status.st_size;
    return open(real, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
}

/* A NUL follows the bytes. *length becomes how many there were. */
static char *read_part(int file, uint64_t start, size_t *length)
{
    char *bytes = g_malloc(*length + 1);
    ssize_t got = pread(file, bytes, *length, (off_t)start);

    *length = (size_t)MAX(got, 0);
    bytes[*length] = '\0';
    return bytes;
}

static void append_comma(GString *out)
{
    if (out->str[out->len - 1] != '[')
        g_string_append_c(out, ',');
}

static void open_entry(GString *out, const char *path, uint64_t size)
{
    append_comma(out);
    json_put_string(out, "{", "path", path);
    json_put_integer(out, IN_ENTRY, "size", size);
    g_string_append(out, IN_ENTRY "\"chunks\": [");
}

static void open_chunk(GString *out, uint64_t start)
{
    append_comma(out);
    g_string_append_c(out, '[');
    words_append_integer(out, start);
}

/* Returns how many bytes it took. */
static size_t append_chunks(GString *out, int file, uint64_t size, const Ranges *ranges,
                            size_t most)
{
    size_t taken = 0;

    for (size_t i = 0; i < ranges->count && taken < most && ranges->items[i].start < size; i++) {
        WeirRange range = ranges->items[i];
        size_t length = MIN(MIN(range.end, size) - range.start, most - taken);
        g_autofree char *bytes = read_part(file, range.start, &length);
        g_autofree char *encoded = g_base64_encode((const guchar *)bytes, length);
        open_chunk(out, range.start);
        g_string_append_printf(out, ",\"%s\"]", encoded);
        taken += length;
    }
    return taken;
}

void excerpts_append_bytes(GString *out, Excerpts *excerpts)
{
    size_t left = MOST_BYTES;

    g_string_append_c(out, '[');
    for (guint i = 0; i < excerpts->bytes.files->len && left; i++) {
        Wanted *wanted = excerpts->bytes.files->pdata[i];
        uint64_t size;
        int file = open_plain(excerpts, wanted->path, false, &size);
        if (file < 0)
            continue;
        ranges_settle(&wanted->ranges);
        open_entry(out, wanted->path, size);
        left -= append_chunks(out, file, size, &wanted->ranges, MIN(left, MOST_BYTES_OF_ONE));
        g_string_append(out, "]}");
        close(file);
    }
    g_string_append_c(out, ']');
}

static void append_lines(GString *out, const char *text, const Ranges *ranges, size_t most_length)
{
    uint64_t number = 1;

    for (size_t i = 0; i < ranges->count && *text && out->len < most_length; i++) {
        open_chunk(out, ranges->items[i].start);
        for (; number < ranges->items[i].end && *text && out->len < most_length; number++) {
            size_t length = (size_t)(strchrnul(text, '\n') - text);
            if (number >= ranges->items[i].start) {
                g_autofree char *line = g_strndup(text, MIN(length, LONGEST_LINE));
                g_string_append_c(out, ',');
                json_append_string(out, g_strchomp(line));
            }
            text += length + (text[length] == '\n');
        }
        g_string_append_c(out, ']');
    }
}

void excerpts_append_code(GString *out, Excerpts *excerpts)
{
    size_t most_length = out->len + MOST_CODE_SHOWN;
    size_t bytes_read = 0;

    g_string_append_c(out, '[');
    for (guint i = 0; i < excerpts->lines.files->len && bytes_read < MOST_CODE_READ; i++) {
        Wanted *wanted = excerpts->lines.files->pdata[i];
        uint64_t size;
        int file = open_plain(excerpts, wanted->path, true, &size);
        if (file < 0)
            continue;

        size_t length = MIN(size, LONGEST_CODE);
        g_autofree char *text = read_part(file, 0, &length);
        close(file);
        bytes_read += length;
        ranges_settle(&wanted->ranges);
        open_entry(out, wanted->path, size);
        append_lines(out, text + (g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0),
                     &wanted->ranges, most_length);
        g_string_append(out, "]}");
    }
    g_string_append_c(out, ']');
}
