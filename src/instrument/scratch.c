#include "instrument/scratch.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "report/error.h"
#include "sandbox/descriptor.h"
#include "sandbox/temporary.h"

enum { LINK_LIMIT = 10000 };

/* Any change of its entries then shows, however coarse the file system's clock is. */
static void mark_unchanged(const ScratchFolder *folder)
{
    futimens(folder->descriptor, (struct timespec[2]){0});
}

static bool has_changed(const ScratchFolder *folder)
{
    struct stat status;

    return fstat(folder->descriptor, &status) != 0 || status.st_mtime != 0;
}

static bool make_folder(ScratchFolder *folder, const char *top, const char *name, WeirError **error)
{
    folder->path = g_build_filename(top, name, NULL);
    if (mkdir(folder->path, S_IRWXU) == 0)
        folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder->descriptor >= 0 ||
           error_set(error, WEIR_STEP_SET_UP, folder->path, errno, "cannot make a scratch folder");
}

static void link_entries(const Scratch *scratch)
{
    g_autoptr(GDir) entries = g_dir_open(scratch->target->directory, 0, NULL);
    const char *name;

    for (int i = 0; entries && i < LINK_LIMIT && (name = g_dir_read_name(entries)); i++) {
        g_autofree char *path = g_build_filename(scratch->target->directory, name, NULL);
        if (symlinkat(path, scratch->working.descriptor, name) != 0)
            break;
    }
    mark_unchanged(&scratch->working);
}

static bool make_input(Scratch *scratch, WeirError **error)
{
    close_fd(&scratch->input);
    scratch->input = open(scratch->input_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return scratch->input >= 0 ||
           error_set(error, WEIR_STEP_WRITE, scratch->input_path, errno, "cannot make this file");
}

bool scratch_make(Scratch *scratch, const Target *target, WeirError **error)
{
    g_autofree char *spelled = temporary_make(error);

    *scratch = (Scratch){target, .temporary.descriptor = -1, .working.descriptor = -1, .input = -1};
    if (!spelled)
        return false;
    /* The engine knows the input by its resolved path. */
    scratch->top = realpath(spelled, NULL);
    if (!scratch->top)
        return error_set(error, WEIR_STEP_SET_UP, spelled, errno, "cannot resolve this folder");
    if (!make_folder(&scratch->temporary, scratch->top, "tmp", error) ||
        !make_folder(&scratch->working, scratch->top, "work", error))
        return false;
    link_entries(scratch);
    scratch->input_path = g_strconcat(target->reads_stdin ? scratch->top : scratch->temporary.path,
                                      "/input", target->suffix, NULL);
    if (!make_input(scratch, error))
        return false;
    mark_unchanged(&scratch->temporary);
    return true;
}

void scratch_clear(Scratch *scratch)
{
    close_fd(&scratch->input);
    close_fd(&scratch->temporary.descriptor);
    close_fd(&scratch->working.descriptor);
    g_free(scratch->temporary.path);
    g_free(scratch->working.path);
    g_free(scratch->input_path);
    g_clear_pointer(&scratch->top, temporary_remove_and_free);
}

static bool tidy(Scratch *scratch, WeirError **error)
{
    if (has_changed(&scratch->working)) {
        temporary_empty(scratch->working.path);
        link_entries(scratch);
    }
    if (!has_changed(&scratch->temporary))
        return true;
    temporary_empty(scratch->temporary.path);
    if (!scratch->target->reads_stdin && !make_input(scratch, error))
        return false;
    mark_unchanged(&scratch->temporary);
    return true;
}

bool scratch_prepare(Scratch *scratch, const void *input, size_t size, WeirError **error)
{
    struct stat status;

    if (!tidy(scratch, error))
        return false;
    errno = ENOSPC; /* for a short write */
    if (pwrite(scratch->input, input, size, 0) != (ssize_t)size ||
        fstat(scratch->input, &status) != 0 ||
        ((size_t)status.st_size != size && ftruncate(scratch->input, (off_t)size) != 0))
        return error_set(error, WEIR_STEP_WRITE, scratch->input_path, errno,
                         "cannot write the input");
    return true;
}
