#include "cli/always.h"

#include <fcntl.h>
#include <sys/file.h>

#include "cli/cli.h"
#include "policy/amend.h"
#include "policy/canonical.h"
#include "report/error.h"
#include "report/replace.h"
#include "sandbox/descriptor.h"

enum { LOCK_ATTEMPTS = 100, LOCK_PAUSE_US = 10000 };

/* Against another weir with the same policy. The file itself is replaced, so its folder is locked.
 * The command may hold that lock too, so it is not awaited for long. */
static int lock_folder(const char *path)
{
    g_autofree char *file = canonical_path(path, NULL);
    g_autofree char *folder = g_path_get_dirname(file);
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    for (int i = 0; i < LOCK_ATTEMPTS && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EAGAIN; i++)
        g_usleep(LOCK_PAUSE_US);
    return fd;
}

static bool check_unchanged(const char *path, GBytes *known, WeirError **error)
{
    char *text = NULL;
    size_t length = 0;

    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) ||
        !g_file_get_contents(path, &text, &length, NULL))
        return error_set(error, WEIR_STEP_WRITE, path, 0, "not a file that can be read again");

    g_autoptr(GBytes) present = g_bytes_new_take(text, length);
    return g_bytes_equal(present, known) ||
           error_set(error, WEIR_STEP_WRITE, path, 0, "it has changed since it was loaded");
}

static void write_bytes(FILE *stream, const void *data)
{
    size_t length = 0;
    const void *bytes = g_bytes_get_data((GBytes *)data, &length);

    fwrite(bytes, 1, length, stream);
}

static bool check_signable(const Asking *asking, WeirError **error)
{
    if (!asking->key)
        return error_set(error, WEIR_STEP_WRITE, asking->policy_file, 0,
                         "it is signed, and there is no key");
    return replace_check(asking->signature, error);
}

static bool store(const Asking *asking, GBytes **known, const WeirQuestion *question,
                  WeirError **error)
{
    const char *path = asking->policy_file;
    AUTO_CLOSE int lock = lock_folder(path);
    if (!check_unchanged(path, *known, error) ||
        (asking->signature && !check_signable(asking, error)))
        return false;

    g_autoptr(GBytes) amended = amend_policy(path, *known, question, error);
    if (!amended || !replace_file(path, write_bytes, amended, error))
        return false;
    if (asking->signature && !secret_sign(asking->key, amended, asking->signature, error)) {
        replace_file(path, write_bytes, *known, NULL);
        return false;
    }
    g_bytes_unref(*known);
    *known = g_steal_pointer(&amended);
    return true;
}

bool always_keep(const Asking *asking, GBytes **known, const WeirQuestion *question)
{
    g_autoptr(WeirError) error = NULL;

    if (g_str_equal(question->action, "secret")) {
        cli_say("allowed for this run only: to stop asking, set secret_after_network to close");
        return false;
    }
    if (!asking->policy_file || !*known) {
        cli_say("allowed for this run only: there is no policy file to add it to");
        return false;
    }
    if (!store(asking, known, question, &error)) {
        cli_say("allowed for this run only, and the policy is left as it was: %s", error->message);
        return false;
    }

    g_autofree char *name = weir_printable(asking->policy_file);
    cli_say("added the answer to %s%s", name, asking->signature ? ", and signed it again" : "");
    return true;
}
