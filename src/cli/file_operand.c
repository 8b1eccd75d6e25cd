#include "cli/file_operand.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "instrument/selectors.h"

static bool parse_number(const char *text, uint64_t *number)
{
    bool is_hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
    const char *digits = is_hex ? text + 2 : text;

    return digits[strspn(digits, "0123456789abcdefABCDEF")] == '\0' &&
           g_ascii_string_to_unsigned(digits, is_hex ? 16 : 10, 0, INT64_MAX, number, NULL);
}

static bool parse_range(const char *text, FileOperand *operand)
{
    g_auto(GStrv) numbers = g_strsplit(text, ":", 2);

    return numbers[0] && parse_number(numbers[0], &operand->start) &&
           (!numbers[1] || (parse_number(numbers[1], &operand->length) && operand->length > 0));
}

static bool names_something(const char *text, size_t length)
{
    g_autofree char *path = g_strndup(text, length);
    struct stat status;
    if (!selector_is_pattern(path))
        return lstat(path, &status) == 0;

    g_auto(GStrv) matches = selector_expand(path);
    return *matches;
}

/* The longest beginning that names a file, or else all but what looks like a range. */
static size_t path_length(const char *text)
{
    for (const char *end = strchr(text, '\0'); end; end = memrchr(text, ':', end - text)) {
        if (!strchr(end, '/') && names_something(text, end - text))
            return end - text;
    }

    const char *end = strchr(text, '\0');
    for (int fields = 0; fields < 2; fields++) {
        const char *colon = memrchr(text, ':', end - text);
        if (!colon || !g_ascii_isdigit(colon[1]) || strpbrk(colon, "/."))
            break;
        end = colon;
    }
    return end - text;
}

static void mention_overrun(const FileOperand *operand)
{
    struct stat status;
    if (stat(operand->path, &status) < 0 || !S_ISREG(status.st_mode))
        return;

    uint64_t size = status.st_size;
    g_autofree char *shown = weir_printable(operand->path);
    if (operand->start < size && operand->length > size - operand->start)
        cli_say("%s: the range goes past the end of the file, which has %" PRIu64
                " bytes; leave LENGTH out to mean \"to the end\"",
                shown, size);
}

/* Not an error, since the command may have it open already. */
static void mention_unreadable(const char *path)
{
    g_autofree char *shown = weir_printable(path);

    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, R_OK) < 0 && errno == EACCES)
        cli_say("%s: this user may not read the file, so the command cannot open it", shown);
}

bool file_operand_parse(const Usage *usage, const char *text, FileOperand *operand)
{
    size_t length = path_length(text);

    *operand = (FileOperand){.path = g_strndup(text, length)};
    if (text[length] && !parse_range(text + length + 1, operand)) {
        cli_misuse(usage,
                   "--file '%s': bad range '%s'; write START or START:LENGTH, in decimal or with "
                   "0x, and with a LENGTH of at least 1",
                   text, text + length + 1);
        return false;
    }
    mention_overrun(operand);
    mention_unreadable(operand->path);
    return true;
}
