#include "report/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/error.h"

enum { MAX_LINKS = 40, BUFFER_BYTES = 64 * 1024 };

/* The functions here return 0 or an errno. */

/* mode is 0 if there is nothing at path. */
static int inspect(const char *path, mode_t *mode)
{
    struct stat status;

    *mode = 0;
    if (stat(path, &status) != 0)
        return errno == ENOENT ? 0 : errno;
    *mode = status.st_mode;
    if (S_ISDIR(*mode))
        return EISDIR;
    if (S_ISSOCK(*mode))
        return ENXIO;
    /* Neither a rename nor root would be stopped by a read-only file. */
    if (!(*mode & (S_IWUSR | S_IWGRP | S_IWOTH)))
        return EACCES;
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 ? 0 : errno;
}

static bool is_stream(mode_t mode)
{
    return mode && !S_ISREG(mode);
}

static char *beside(const char *path, const char *name)
{
    g_autofree char *folder = g_path_get_dirname(path);

    return g_build_filename(folder, name, NULL);
}

/* Unlike realpath, this follows a link to a file that is not there yet. */
static char *follow_links(const char *path)
{
    char *current = g_strdup(path);

    for (int i = 0; i < MAX_LINKS; i++) {
        g_autofree char *text = g_file_read_link(current, NULL);
        if (!text)
            break;
        g_autofree char *link = current;
        current = g_path_is_absolute(text) ? g_steal_pointer(&text) : beside(link, text);
    }
    return current;
}

static int write_and_close(int descriptor, ContentWriter *writer, const void *data)
{
    FILE *stream = fdopen(descriptor, "w");
    if (!stream) {
        int number = errno;
        close(descriptor);
        return number;
    }

    g_autofree char *buffer = g_malloc(BUFFER_BYTES);
    setvbuf(stream, buffer, _IOFBF, BUFFER_BYTES);
    writer(stream, data);

    int number = ferror(stream) ? (errno ? errno : EIO) : 0;
    return fclose(stream) == 0 ? number : errno;
}

static int write_in_place(const char *path, ContentWriter *writer, const void *data)
{
    int descriptor = TEMP_FAILURE_RETRY(open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY));

    return descriptor < 0 ? errno : write_and_close(descriptor, writer, data);
}

/* With no writer, this only tries to make the temporary file. */
static int write_and_rename(const char *path, mode_t mode, ContentWriter *writer,
                            bool (*keeps)(const void *data), const void *data)
{
    g_autofree char *destination = follow_links(path);
    g_autofree char *temporary = beside(destination, ".weir-XXXXXX");
    int permissions = (int)(mode ? mode & ACCESSPERMS : DEFFILEMODE);
    int descriptor = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, permissions);
    if (descriptor < 0)
        return errno;

    int number = 0;
    bool renamed = false;
    if (writer) {
        /* This undoes the umask. A file system without modes may refuse, and loses nothing. */
        if (mode)
            fchmod(descriptor, (mode_t)permissions);
        number = write_and_close(descriptor, writer, data);
        if (!number && (!keeps || keeps(data))) {
            renamed = rename(temporary, destination) == 0;
            number = renamed ? 0 : errno;
        }
    } else {
        close(descriptor);
    }
    if (!renamed)
        unlink(temporary);
    return number;
}

bool replace_file_if(const char *path, ContentWriter *writer, bool (*keeps)(const void *data),
                     const void *data, WeirError **error)
{
    mode_t mode;
    int number = inspect(path, &mode);

    if (!number && !is_stream(mode))
        number = write_and_rename(path, mode, writer, keeps, data);
    else if (!number && writer)
        number = write_in_place(path, writer, data);
    return !number || error_set(error, WEIR_STEP_WRITE, path, number, "cannot write");
}

bool replace_file(const char *path, ContentWriter *writer, const void *data, WeirError **error)
{
    return replace_file_if(path, writer, NULL, data, error);
}

bool replace_check(const char *path, WeirError **error)
{
    return replace_file(path, NULL, NULL, error);
}
