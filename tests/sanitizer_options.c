/* Linked into the programs of a sanitized build. Reports go to files, because the supervisor has
 * no stderr. The options are compiled in, because variables would reach the watched command too. */
#include "config.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the runtimes choose these names. */
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

/* LeakSanitizer can die of a wrong guess at the thread-local data of a library loaded late. */
const char *__asan_default_options(void)
{
    return "log_path='" SANITIZER_REPORTS "/report' log_exe_name=1 handle_abort=1 "
           "disable_coredump=0 verify_asan_link_order=0 intercept_tls_get_addr=0";
}

/* Beside ASan, GCC's UBSan ignores log_path. It aborts instead, and ASan logs the stack. */
const char *__ubsan_default_options(void)
{
    return "halt_on_error=1 abort_on_error=1";
}
/* NOLINTEND(bugprone-reserved-identifier) */
