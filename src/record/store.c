#include "record/store.h"

#include <fcntl.h>
#include <sodium.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "report/error.h"
#include "sandbox/descriptor.h"

enum { HASHED_AT_ONCE = 1 << 16 };

char *store_path(const Store *store, const char *name)
{
    return g_build_filename(store->directory, name, NULL);
}

bool store_fail(Store *store, const char *name)
{
    int number = errno;
    g_autofree char *path = store_path(store, name);

    if (!store->failure)
        error_set(&store->failure, WEIR_STEP_WRITE, path, number, "cannot write");
    return false;
}

/* Never the recording's own, which the command may have removed with what was in it. */
static char *make_way(Store *store, const char *name)
{
    for (const char *slash = name; !store->failure && (slash = strchr(slash, '/')); slash++) {
        g_autofree char *above = g_strndup(name, slash - name);
        g_autofree char *path = store_path(store, above);
        if (mkdir(path, S_IRWXU) < 0 && errno != EEXIST)
            store_fail(store, above);
    }
    return store->failure ? NULL : store_path(store, name);
}

int store_open(Store *store, const char *name, int flags)
{
    g_autofree char *path = make_way(store, name);
    int fd = path ? open(path, flags | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;

    if (fd < 0)
        store_fail(store, name);
    return fd;
}

void store_write(Store *store, const char *name, int fd, const void *bytes, size_t size,
                 uint64_t offset)
{
    for (size_t done = 0; !store->failure && done < size;) {
        ssize_t written =
            pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (written < 0)
            store_fail(store, name);
        done += written;
    }
}

void store_copy(Store *store, const char *name, int source)
{
    AUTO_CLOSE int fd = store_open(store, name, O_WRONLY | O_CREAT | O_TRUNC);
    ssize_t sent = fd < 0 ? 0 : 1;

    for (off_t done = 0; sent > 0;)
        sent = sendfile(fd, source, &done, INT_MAX);
    if (sent < 0)
        store_fail(store, name);
}

void store_text(Store *store, const char *name, const GString *text)
{
    AUTO_CLOSE int fd = store_open(store, name, O_WRONLY | O_CREAT | O_TRUNC);

    store_write(store, name, fd, text->str, text->len, 0);
}

void store_link(Store *store, const char *name, const char *target)
{
    g_autofree char *path = make_way(store, name);

    if (path && symlink(target, path) < 0)
        store_fail(store, name);
}

void store_move(Store *store, const char *name, const char *new_name)
{
    g_autofree char *from = store_path(store, name);
    g_autofree char *to = make_way(store, new_name);

    if (to && rename(from, to) < 0)
        store_fail(store, new_name);
}

char *store_hash(int fd)
{
    g_autofree unsigned char *bytes = g_malloc(HASHED_AT_ONCE);
    unsigned char hash[crypto_hash_sha256_BYTES];
    char digits[2 * sizeof hash + 1];
    crypto_hash_sha256_state state;
    ssize_t size;

    crypto_hash_sha256_init(&state);
    while ((size = read(fd, bytes, HASHED_AT_ONCE)) > 0)
        crypto_hash_sha256_update(&state, bytes, size);
    if (size < 0)
        return NULL;
    crypto_hash_sha256_final(&state, hash);
    return g_strdup(sodium_bin2hex(digits, sizeof digits, hash, sizeof hash));
}

char *store_by_hash(Store *store, const char *name, const char *folder)
{
    AUTO_CLOSE int fd = store_open(store, name, O_RDONLY);
    g_autofree char *hash = store_hash(fd);
    if (!hash) {
        store_fail(store, name);
        return NULL;
    }

    g_autofree char *hashed = g_build_filename(folder, hash, NULL);
    store_move(store, name, hashed);
    return store->failure ? NULL : g_steal_pointer(&hashed);
}
