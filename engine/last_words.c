/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "last_words.h"

#include "host.h"
#include "supervisor.h"

/* Valgrind keeps its log's descriptor from the program, so this must be one that cannot exist. */
#define NO_DESCRIPTOR 0x7fffffff

extern struct {
    Int fd;
} VG_(log_output_sink);
Int VG_(debugLog_getLevel)(void);

bool last_words_are_shown;

static HChar words[2048];
static SizeT used;
static bool program_has_exited;

void last_words_start(void)
{
    if (!last_words_are_shown)
        VG_(log_output_sink).fd = NO_DESCRIPTOR;
}

void last_words_forget(void)
{
    used = 0;
}

static void keep(const HChar *text, SizeT length)
{
    length = MIN(length, sizeof words - used);
    VG_(memcpy)(words + used, text, length);
    used += length;
}

bool last_words_take(Int fd, const HChar *text, SizeT length)
{
    if (fd != VG_(log_output_sink).fd)
        return false;
    keep(text, length);
    return !last_words_are_shown;
}

Int last_words_exit_status(Int status)
{
    if (program_has_exited)
        return status;
    if (exchange)
        exchange->run.engine_failed = true;
    supervisor_ask(TELL_FAILURE, words, used, 0);
    return STATUS_ENGINE_FAILED;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
WRAPPER(void, vgPlain_client_exit, Int status)
{
    program_has_exited = true;
    __real_vgPlain_client_exit(status);
}

/* This log goes straight to descriptor 2. Valgrind uses it for failures of memory. */
PRINTF_CHECK(3, 4)
WRAPPER(void, vgPlain_debugLog, Int level, const HChar *module, const HChar *format, ...)
{
    HChar line[1024];
    va_list arguments;

    if (level > VG_(debugLog_getLevel)())
        return;
    va_start(arguments, format);
    VG_(vsnprintf)(line, sizeof line, format, arguments);
    va_end(arguments);

    /* Pages of statistics come before this. */
    if (VG_(strstr)(line, "out of memory"))
        last_words_forget();
    keep(line, VG_(strlen)(line));
    if (!supervised || last_words_are_shown)
        __real_vgPlain_debugLog(level, module, "%s", line);
}
// NOLINTEND(bugprone-reserved-identifier)
