#include "record/dump.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "report/forms.h"
#include "sandbox/descriptor.h"

#define BLOBS "api/blobs"
#define UNHASHED BLOBS "/new"
#define DELETED " (deleted)"
/* Leaves room for an address and an ending in a file's name. */
#define NAME_FORMAT "%" PRIx64 "-%.230s"

struct Dump {
    Store *store;
    const char *const *excluded;
    GPtrArray *gaps;
    SnapshotMessage main;
    bool has_main;
    unsigned api_count;
    GHashTable *blobs; /* of the mapped files, by inode and path */

    /* The snapshot in hand. */
    SnapshotMessage current;
    char *folder; /* NULL if there is none */
    char *program_name;
    GHashTable *copied; /* the paths that are in its bin/ */
    GHashTable *libraries;

    /* The mapping in hand. */
    char *memory_name;
    int memory; /* -1 if it is left out */
    uint64_t memory_length;
};

Dump *dump_new(Store *store, const char *const *excluded, GPtrArray *gaps)
{
    Dump *dump = g_new(Dump, 1);

    *dump = (Dump){
        .store = store,
        .excluded = excluded,
        .gaps = gaps,
        .blobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .copied = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .libraries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .memory = -1,
    };
    return dump;
}

void dump_free(Dump *dump)
{
    g_hash_table_unref(dump->blobs);
    g_hash_table_unref(dump->copied);
    g_hash_table_unref(dump->libraries);
    g_free(dump->folder);
    g_free(dump->program_name);
    g_free(dump->memory_name);
    close_fd(&dump->memory);
    g_free(dump);
}

static void admit(Dump *dump, const char *path, const char *why)
{
    g_autofree char *shown = weir_printable(path);

    if (!dump->current.is_api)
        g_ptr_array_add(dump->gaps, g_strdup_printf("%s is not in bin/, since %s.", shown, why));
}

static void link_to_blob(Dump *dump, const char *name, const char *blob)
{
    g_autofree char *target = blob ? g_strconcat("../../blobs/", basename(blob), NULL) : NULL;

    if (target)
        store_link(dump->store, name, target);
}

static void end_mapping(Dump *dump)
{
    if (dump->memory >= 0 && dump->current.is_api) {
        g_autofree char *blob = store_by_hash(dump->store, UNHASHED, BLOBS);
        link_to_blob(dump, dump->memory_name, blob);
    }
    close_fd(&dump->memory);
    g_clear_pointer(&dump->memory_name, g_free);
}

static bool is_excluded(const Dump *dump, const char *path)
{
    for (const char *const *each = dump->excluded; each && *each; each++) {
        size_t length = strlen(*each);
        if (strncmp(path, *each, length) == 0 && (length == 1 || strchr("/", path[length])))
            return true;
    }
    return false;
}

static bool is_elf(int file)
{
    char magic[SELFMAG];

    return pread(file, magic, sizeof magic, 0) == sizeof magic && !memcmp(magic, ELFMAG, SELFMAG);
}

/* Returns -1 unless it is the very file that is mapped. */
static int open_mapped(const char *path, uint64_t inode)
{
    struct stat status;

    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_ino != inode)
        return -1;
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static void copy_binary(Dump *dump, const char *name, int file, const char *key)
{
    if (!dump->current.is_api) {
        store_copy(dump->store, name, file);
        return;
    }
    if (!g_hash_table_contains(dump->blobs, key)) {
        store_copy(dump->store, UNHASHED, file);
        g_hash_table_insert(dump->blobs, g_strdup(key),
                            store_by_hash(dump->store, UNHASHED, BLOBS));
    }
    link_to_blob(dump, name, g_hash_table_lookup(dump->blobs, key));
}

static void add_binary(Dump *dump, pid_t pid, const MappingMessage *mapping, const char *path)
{
    bool is_program = mapping->start == dump->current.program_base;
    g_autofree char *key = g_strdup_printf("%" PRIu64 "%s", mapping->inode, path);
    if (!g_hash_table_add(dump->copied, g_strdup(key)))
        return;

    /* The program's may have no name left, or never have had one. */
    g_autofree char *held =
        g_strdup_printf("/proc/%d/fd/%d", pid, dump->current.program_descriptor);
    AUTO_CLOSE int file = open_mapped(path, mapping->inode);
    if (file < 0 && is_program)
        file = open_mapped(held, mapping->inode);

    /* ARCUS loads whatever has this in its name as a library, and knows it by that name. */
    const char *base = basename(path);
    bool is_library = !is_program && strstr(base, ".so");
    if (file < 0) {
        if (is_program || is_library)
            admit(dump, path, "it had been removed or replaced");
    } else if (is_library && !is_elf(file)) {
        return;
    } else if (is_library && !g_hash_table_add(dump->libraries, g_strdup(base))) {
        admit(dump, path, "another library has its name");
    } else {
        g_autofree char *leaf = g_strdup_printf(NAME_FORMAT, mapping->start, base);
        g_autofree char *name = g_strconcat(dump->folder, "bin/", leaf, NULL);
        copy_binary(dump, name, file, key);
        if (is_program)
            dump->program_name = g_steal_pointer(&leaf);
    }
}

static void begin_mapping(Dump *dump, pid_t pid, const MappingMessage *mapping, const char *name)
{
    g_autofree char *path =
        g_strndup(name, strlen(name) - (g_str_has_suffix(name, DELETED) ? strlen(DELETED) : 0));

    end_mapping(dump);
    dump->memory_length = mapping->length;
    if (*path == '/' && is_excluded(dump, path))
        return;
    if (*path == '/')
        add_binary(dump, pid, mapping, path);

    dump->memory_name =
        g_strdup_printf("%smem/" NAME_FORMAT ".bin", dump->folder, mapping->start, basename(path));
    dump->memory = store_open(dump->store, dump->current.is_api ? UNHASHED : dump->memory_name,
                              O_WRONLY | O_CREAT | O_TRUNC);
    if (dump->memory >= 0 && ftruncate(dump->memory, (off_t)mapping->length) < 0)
        store_fail(dump->store, dump->memory_name);
}

static void begin_snapshot(Dump *dump, const SnapshotMessage *snapshot)
{
    dump->current = *snapshot;
    dump->folder = snapshot->is_api ? g_strdup_printf("api/%" PRIx64 "-%u/",
                                                      snapshot->registers.rip, snapshot->occurrence)
                                    : g_strdup("");
    g_hash_table_remove_all(dump->copied);
    g_hash_table_remove_all(dump->libraries);
}

static void write_json(Dump *dump, const char *leaf, GString *members)
{
    g_autofree char *name = g_strconcat(dump->folder, leaf, NULL);

    store_text(dump->store, name, g_string_append(members, "}\n"));
}

static void end_snapshot(Dump *dump)
{
    static const char *const names[] = {SNAPSHOT_REGISTERS};
    uint64_t values[G_N_ELEMENTS(names)];
    g_autoptr(GString) registers = g_string_new(NULL);
    g_autoptr(GString) misc = g_string_new(NULL);

    end_mapping(dump);
    G_STATIC_ASSERT(sizeof values == sizeof dump->current.registers);
    memcpy(values, &dump->current.registers, sizeof values);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        json_put_integer(registers, i ? IN_ENTRY : "{", names[i], values[i]);
    write_json(dump, "regs.json", registers);
    json_put_integer(misc, "{", "brk", dump->current.program_break);
    json_put_string(misc, IN_ENTRY, "main", dump->program_name);
    write_json(dump, "misc.json", misc);

    if (dump->current.is_api) {
        dump->api_count++;
    } else {
        dump->main = dump->current;
        dump->has_main = true;
    }
    g_clear_pointer(&dump->folder, g_free);
    g_clear_pointer(&dump->program_name, g_free);
}

bool dump_take(Dump *dump, pid_t pid, const Message *message)
{
    const MessageBody *body = &message->body;

    if ((message->kind == MESSAGE_SNAPSHOT) == (dump->folder != NULL))
        return false;
    switch (message->kind) {
    case MESSAGE_SNAPSHOT:
        begin_snapshot(dump, &body->snapshot);
        return true;
    case MESSAGE_MAPPING:
        begin_mapping(dump, pid, &body->mapping, (const char *)message->data);
        return true;
    case MESSAGE_MEMORY:
        if (body->range.start > dump->memory_length ||
            message->size > dump->memory_length - body->range.start)
            return false;
        if (dump->memory >= 0)
            store_write(dump->store, dump->memory_name, dump->memory, message->data, message->size,
                        body->range.start);
        return true;
    default:
        end_snapshot(dump);
        return true;
    }
}

const SnapshotMessage *dump_main(const Dump *dump)
{
    return dump->has_main ? &dump->main : NULL;
}

unsigned dump_api_count(const Dump *dump)
{
    return dump->api_count;
}
