#include "flow/hunt_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "flow/hunt.h"
#include "report/error.h"
#include "report/footprint.h"
#include "report/replace.h"

#define MARKER_NAME "weir-hunt"
#define MARKER_TEXT "weir hunt folder, format 1\n"
#define REPORT_NAME "report.json"
/* AFL++ reads the files whose names start so, in the order of the numbers that follow. */
#define QUEUE_PREFIX "id:"

enum { LONGEST_SUFFIX = 12 };

static const char *const shelf_names[SHELF_COUNT] = {"queue", "findings", "hangs"};

struct HuntFolder {
    char *path;
    char *suffix;
    int marker;
    struct {
        GPtrArray *files;
        GHashTable *by_content;
        guint64 next;
    } shelves[SHELF_COUNT];
    GHashTable *imported; /* paths */
};

InputFile *input_file_new(const char *path, GBytes *bytes)
{
    return g_memdup2(&(InputFile){g_strdup(path), g_bytes_ref(bytes)}, sizeof(InputFile));
}

void input_file_free(void *data)
{
    InputFile *file = data;

    g_free(file->path);
    g_bytes_unref(file->bytes);
    g_free(file);
}

static int by_name(const FTSENT **one, const FTSENT **other)
{
    return strverscmp((*one)->fts_name, (*other)->fts_name);
}

/* Why it cannot be an input, or NULL. */
static const char *read_file(const FTSENT *entry, GPtrArray *files)
{
    char *contents;
    size_t size;

    if (entry->fts_info != FTS_F)
        return entry->fts_errno ? g_strerror(entry->fts_errno) : "it is not a regular file";
    if (entry->fts_statp->st_size > HUNT_INPUT_LIMIT)
        return "it is larger than 1 MiB";
    if (!g_file_get_contents(entry->fts_path, &contents, &size, NULL))
        return "it cannot be read";

    g_autoptr(GBytes) bytes = g_bytes_new_take(contents, MIN(size, HUNT_INPUT_LIMIT));
    g_ptr_array_add(files, input_file_new(entry->fts_path, bytes));
    return NULL;
}

static bool is_same_file(const struct stat *status, const char *path)
{
    struct stat other;

    return path && stat(path, &other) == 0 && other.st_dev == status->st_dev &&
           other.st_ino == status->st_ino;
}

/* Hidden names are passed over. problems, unless NULL, gets "PATH: why" for each other file. */
static GPtrArray *read_tree(const char *path, const char *skipped, GPtrArray *problems)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(input_file_free);
    FTS *tree = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, by_name);

    for (FTSENT *entry; tree && (entry = fts_read(tree));) {
        bool is_hidden = entry->fts_level > 0 && entry->fts_name[0] == '.';
        if (entry->fts_info == FTS_D && (is_hidden || is_same_file(entry->fts_statp, skipped)))
            fts_set(tree, entry, FTS_SKIP);
        if (is_hidden || entry->fts_info == FTS_D || entry->fts_info == FTS_DP)
            continue;

        const char *problem = read_file(entry, files);
        g_autofree char *shown = problem && problems ? weir_printable(entry->fts_path) : NULL;
        if (shown)
            g_ptr_array_add(problems, g_strdup_printf("%s: %s", shown, problem));
    }
    if (tree)
        fts_close(tree);
    return files;
}

GPtrArray *seeds_read(const char *path, const char *skipped, GPtrArray *notes, WeirError **error)
{
    g_autoptr(GPtrArray) problems = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) seeds = read_tree(path, skipped, problems);
    struct stat status;

    if (stat(path, &status) != 0)
        error_set(error, WEIR_STEP_READ, path, errno, "cannot read the seeds");
    else if (is_same_file(&status, skipped))
        error_set(error, WEIR_STEP_READ, path, 0, "the seeds need a folder apart from the results");
    else if (!seeds->len && problems->len)
        error_set(error, WEIR_STEP_READ, NULL, 0, "no seed can be used: %s",
                  (char *)problems->pdata[0]);
    else if (!seeds->len)
        error_set(error, WEIR_STEP_READ, path, 0,
                  "the seed folder is empty; put a small input there that the program accepts");
    else {
        if (problems->len)
            g_ptr_array_add(notes, g_strdup_printf("%u of the seeds cannot be used, such as %s.",
                                                   problems->len, (char *)problems->pdata[0]));
        return g_steal_pointer(&seeds);
    }
    return NULL;
}

const char *seeds_suffix(const GPtrArray *seeds)
{
    const char *suffix = strrchr(path_last_name(((InputFile *)seeds->pdata[0])->path), '.');

    if (!suffix || strlen(suffix) > LONGEST_SUFFIX ||
        suffix[1 + strspn(suffix + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS)])
        return NULL;
    for (guint i = 1; i < seeds->len; i++) {
        if (!g_str_has_suffix(((InputFile *)seeds->pdata[i])->path, suffix))
            return NULL;
    }
    return suffix;
}

static bool holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return access(path, F_OK) == 0;
}

static bool claim(HuntFolder *folder, WeirError **error)
{
    g_autofree char *path = g_build_filename(folder->path, MARKER_NAME, NULL);
    bool is_new = !holds(folder->path, MARKER_NAME);
    char text[sizeof MARKER_TEXT] = "";

    for (Shelf shelf = 0; is_new && shelf <= SHELF_COUNT; shelf++) {
        const char *name = shelf < SHELF_COUNT ? shelf_names[shelf] : REPORT_NAME;
        if (holds(folder->path, name))
            return error_set(error, WEIR_STEP_WRITE, folder->path, 0,
                             "this holds a '%s' that is not a hunt's; name another folder", name);
    }
    folder->marker = open(path, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (folder->marker < 0)
        return error_set(error, WEIR_STEP_WRITE, folder->path, errno, "cannot write");
    if (flock(folder->marker, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(error, WEIR_STEP_WRITE, folder->path, 0, "another hunt is using this");
    if (read(folder->marker, text, sizeof text - 1) > 0)
        return g_str_equal(text, MARKER_TEXT) ||
               error_set(error, WEIR_STEP_READ, path, 0,
                         "this folder's format is unknown; upgrade weir, or name another folder");
    return write(folder->marker, MARKER_TEXT, strlen(MARKER_TEXT)) > 0 ||
           error_set(error, WEIR_STEP_WRITE, path, errno, "cannot write");
}

static bool open_shelf(HuntFolder *folder, Shelf shelf, WeirError **error)
{
    g_autofree char *path = g_build_filename(folder->path, shelf_names[shelf], NULL);
    if (g_mkdir_with_parents(path, ACCESSPERMS) != 0)
        return error_set(error, WEIR_STEP_WRITE, path, errno, "cannot make this folder");

    GPtrArray *files = folder->shelves[shelf].files = read_tree(path, NULL, NULL);
    folder->shelves[shelf].by_content = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    folder->shelves[shelf].next = shelf != SHELF_QUEUE;
    for (guint i = 0; i < files->len; i++) {
        InputFile *file = files->pdata[i];
        const char *name = path_last_name(file->path);
        guint64 number = g_ascii_strtoull(name + strcspn(name, G_CSET_DIGITS), NULL, 10);
        folder->shelves[shelf].next = MAX(folder->shelves[shelf].next, number + 1);
        g_hash_table_insert(folder->shelves[shelf].by_content, file->bytes, file->path);
    }
    return true;
}

HuntFolder *hunt_folder_open(const char *path, const char *suffix, WeirError **error)
{
    char *resolved = g_mkdir_with_parents(path, ACCESSPERMS) == 0 ? realpath(path, NULL) : NULL;
    if (!resolved) {
        error_set(error, WEIR_STEP_WRITE, path, errno, "cannot make this folder");
        return NULL;
    }

    HuntFolder *folder = g_new0(HuntFolder, 1);
    folder->path = resolved;
    folder->suffix = g_strdup(suffix ?: ".bin");
    folder->marker = -1;
    folder->imported = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    bool is_open = claim(folder, error);
    for (Shelf shelf = 0; is_open && shelf < SHELF_COUNT; shelf++)
        is_open = open_shelf(folder, shelf, error);
    if (!is_open)
        g_clear_pointer(&folder, hunt_folder_free);
    return folder;
}

void hunt_folder_free(HuntFolder *folder)
{
    for (Shelf shelf = 0; shelf < SHELF_COUNT; shelf++) {
        g_clear_pointer(&folder->shelves[shelf].by_content, g_hash_table_unref);
        g_clear_pointer(&folder->shelves[shelf].files, g_ptr_array_unref);
    }
    if (folder->marker >= 0)
        close(folder->marker);
    g_hash_table_unref(folder->imported);
    g_free(folder->suffix);
    free(folder->path);
    g_free(folder);
}

const GPtrArray *hunt_folder_files(const HuntFolder *folder, Shelf shelf)
{
    return folder->shelves[shelf].files;
}

static void write_bytes(FILE *stream, const void *bytes)
{
    size_t size;
    const void *data = g_bytes_get_data((GBytes *)bytes, &size);

    if (size)
        fwrite(data, 1, size, stream);
}

const char *hunt_folder_keep(HuntFolder *folder, Shelf shelf, GBytes *bytes, const char *maker,
                             WeirError **error)
{
    const char *known = g_hash_table_lookup(folder->shelves[shelf].by_content, bytes);
    if (known)
        return known;

    guint64 number = folder->shelves[shelf].next++;
    g_autofree char *name =
        shelf == SHELF_QUEUE
            ? g_strdup_printf(QUEUE_PREFIX "%06" G_GUINT64_FORMAT ",op:%s", number, maker)
            : g_strdup_printf("%" G_GUINT64_FORMAT "%s", number, folder->suffix);
    g_autofree char *path = g_build_filename(folder->path, shelf_names[shelf], name, NULL);
    if (!replace_file(path, write_bytes, bytes, error))
        return NULL;

    InputFile *file = input_file_new(path, bytes);
    g_ptr_array_add(folder->shelves[shelf].files, file);
    g_hash_table_insert(folder->shelves[shelf].by_content, file->bytes, file->path);
    return file->path;
}

bool hunt_folder_save_report(const HuntFolder *folder, const WeirReport *report, WeirError **error)
{
    g_autofree char *path = g_build_filename(folder->path, REPORT_NAME, NULL);

    return weir_report_save(report, path, error);
}

static void import_from(HuntFolder *folder, const char *peer, const char *part, GPtrArray *files)
{
    g_autofree char *path = g_build_filename(peer, part, NULL);
    FTS *tree = fts_open((char *[]){path, NULL}, FTS_LOGICAL, by_name);

    for (FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D && entry->fts_level > 0)
            fts_set(tree, entry, FTS_SKIP);
        /* An empty file is still being written. */
        if (entry->fts_info == FTS_F && entry->fts_statp->st_size > 0 &&
            g_str_has_prefix(entry->fts_name, QUEUE_PREFIX) &&
            g_hash_table_add(folder->imported, g_strdup(entry->fts_path)))
            read_file(entry, files);
    }
    if (tree)
        fts_close(tree);
}

GPtrArray *hunt_folder_imports(HuntFolder *folder)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(input_file_free);
    g_autofree char *parent = g_path_get_dirname(folder->path);
    g_autoptr(GDir) peers = g_dir_open(parent, 0, NULL);

    for (const char *name; peers && (name = g_dir_read_name(peers));) {
        g_autofree char *peer = g_build_filename(parent, name, NULL);
        if (holds(peer, shelf_names[SHELF_QUEUE]) && !holds(peer, MARKER_NAME)) {
            import_from(folder, peer, shelf_names[SHELF_QUEUE], files);
            import_from(folder, peer, "crashes", files);
        }
    }
    return files;
}
