#include "report/error.h"

#include "report/printable.h"

bool error_set(WeirError **error, WeirStep step, const char *path, int number, const char *what,
               ...)
{
    if (!error)
        return false;

    GString *message = g_string_new(NULL);
    if (path) {
        printable_append(message, path);
        g_string_append(message, ": ");
    }
    va_list arguments;
    va_start(arguments, what);
    g_string_append_vprintf(message, what, arguments);
    va_end(arguments);
    if (number)
        g_string_append_printf(message, ": %s", g_strerror(number));

    *error = g_new(WeirError, 1);
    **error = (WeirError){
        .step = step,
        .number = number,
        .path = g_strdup(path),
        .message = g_string_free(message, false),
    };
    return false;
}

void weir_error_free(WeirError *error)
{
    if (!error)
        return;
    g_free(error->path);
    g_free(error->message);
    g_free(error);
}
