#include "sandbox/keeper_log.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>

#include "report/error.h"
#include "sandbox/descriptor.h"

enum { CREATE = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC };

static int folder_fd = -1;
static FILE *log_file;
static int failure;
static int64_t copies;

bool keeper_log_open(const char *folder, WeirError **error)
{
    folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

    int fd = folder_fd < 0 ? -1 : openat(folder_fd, KEPT_LOG, CREATE, S_IRUSR | S_IWUSR);
    log_file = fd < 0 ? NULL : fdopen(fd, "w");
    return (log_file && fwrite(&failure, sizeof failure, 1, log_file) && fflush(log_file) == 0) ||
           error_set(error, WEIR_STEP_WRITE, folder, errno, "cannot save the command's inputs");
}

/* This overwrites, so it works on a full disk. */
static void fail(int number)
{
    failure = number;
    if (pwrite(fileno(log_file), &failure, sizeof failure, 0) < 0)
        unlinkat(folder_fd, KEPT_LOG, 0);
}

void keeper_log_text(KeptRecord record, const GString *text)
{
    if (failure)
        return;
    record.text_size = text->len;
    fwrite(&record, sizeof record, 1, log_file);
    fwrite(text->str, 1, text->len, log_file);
    if (fflush(log_file) != 0 || ferror(log_file))
        fail(errno);
}

void keeper_log(KeptRecord record, const char *const *strings)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (; *strings; strings++)
        g_string_append_len(text, *strings, (gssize)strlen(*strings) + 1);
    keeper_log_text(record, text);
}

int64_t keeper_log_copy(int file, uint64_t size)
{
    if (failure)
        return KEPT_UNREADABLE;

    g_autofree char *name = g_strdup_printf("%" G_GINT64_FORMAT, ++copies);
    AUTO_CLOSE int copy = openat(folder_fd, name, CREATE, S_IRUSR | S_IWUSR);
    ssize_t sent = copy < 0 ? -1 : 1;
    for (off_t done = 0; sent > 0 && (uint64_t)done < size;)
        sent = sendfile(copy, file, &done, size - done);
    if (sent >= 0)
        return copies;
    if (copy < 0 || errno == ENOSPC || errno == EDQUOT || errno == EFBIG)
        fail(errno);
    return KEPT_UNREADABLE;
}
