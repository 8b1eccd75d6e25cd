#include "report/json_scan.h"

#include <string.h>

#include "report/error.h"

enum { MAX_VALUE_MIB = 64 }; /* above the longest command line, however it is escaped */

bool scan_fail(const JsonScan *scan, const char *what)
{
    size_t line = 1;
    const char *line_start = scan->text;

    for (const char *byte = scan->text; byte < scan->at; byte++) {
        if (*byte == '\n') {
            line++;
            line_start = byte + 1;
        }
    }
    return error_set(scan->error, WEIR_STEP_READ, scan->path, 0, "line %zu, column %ld: %s", line,
                     g_utf8_pointer_to_offset(line_start, scan->at) + 1,
                     scan->at == scan->end ? "the JSON ends too early" : what);
}

void scan_skip_blanks(JsonScan *scan)
{
    for (;;) {
        const char *at = scan->at += strspn(scan->at, JSON_BLANKS);
        size_t left = (size_t)(scan->end - at);
        const char *closing;

        if (at[0] == '/' && at[1] == '/')
            scan->at = strchrnul(at, '\n');
        else if (at[0] == '/' && at[1] == '*' && (closing = memmem(at + 2, left - 2, "*/", 2)))
            scan->at = closing + 2;
        else
            return;
    }
}

bool scan_mark(JsonScan *scan, char mark)
{
    scan_skip_blanks(scan);
    if (*scan->at != mark)
        return false;
    scan->at++;
    return true;
}

/* An object or a list takes hundreds of bytes in json-c's tree, however short its text. So a value
 * is weighed as it is parsed, a piece at a time. */
static bool scan_weighed_value(JsonScan *scan, json_object **value)
{
    enum { PIECE_BYTES = 4096, CONTAINER_WEIGHT = 32 };
    enum json_tokener_error fault = json_tokener_continue;

    *value = NULL;
    json_tokener_reset(scan->tokener);
    while (fault == json_tokener_continue && scan->at < scan->end) {
        if (scan->kept > (size_t)scan->most_tree_mib << 20) {
            g_autofree char *problem = g_strdup_printf(
                "the values here are larger than the limit of %d MiB", scan->most_tree_mib);
            return scan_fail(scan, problem);
        }
        *value = json_tokener_parse_ex(scan->tokener, scan->at,
                                       (int)MIN(scan->end - scan->at, PIECE_BYTES));
        fault = json_tokener_get_error(scan->tokener);
        for (size_t left = json_tokener_get_parse_end(scan->tokener); left > 0; left--, scan->at++)
            scan->kept += *scan->at == '{' || *scan->at == '[' ? CONTAINER_WEIGHT : 1;
    }
    if (fault == json_tokener_success)
        return true;

    g_autofree char *problem =
        g_strconcat("not valid JSON: ", json_tokener_error_desc(fault), NULL);
    return scan_fail(scan, problem);
}

bool scan_value(JsonScan *scan, json_object **value)
{
    if (scan->most_tree_mib)
        return scan_weighed_value(scan, value);

    int length = (int)MIN(scan->end - scan->at, MAX_VALUE_MIB << 20);

    json_tokener_reset(scan->tokener);
    *value = json_tokener_parse_ex(scan->tokener, scan->at, length);

    enum json_tokener_error fault = json_tokener_get_error(scan->tokener);
    g_autofree char *problem = NULL;
    if (fault == json_tokener_continue && scan->at + length < scan->end) {
        problem = g_strdup_printf("a value is larger than the limit of %d MiB", MAX_VALUE_MIB);
        return scan_fail(scan, problem);
    }
    scan->at += json_tokener_get_parse_end(scan->tokener);
    if (fault == json_tokener_error_depth)
        problem =
            g_strdup_printf("a value nests deeper than the limit of %d levels", JSON_MAX_NESTING);
    else if (fault != json_tokener_success)
        problem = g_strconcat("not valid JSON: ", json_tokener_error_desc(fault), NULL);
    return !problem || scan_fail(scan, problem);
}

bool scan_separator(JsonScan *scan, char closing)
{
    return scan_mark(scan, ',') || *scan->at == closing ||
           scan_fail(scan, closing == ']' ? "not valid JSON: expected ',' or ']'"
                                          : "not valid JSON: expected ',' or '}'");
}

bool scan_name(JsonScan *scan, json_object **name)
{
    return *scan->at == '"' ? scan_value(scan, name)
                            : scan_fail(scan, "not valid JSON: expected a name in double quotes");
}

bool scan_colon(JsonScan *scan)
{
    return scan_mark(scan, ':') || scan_fail(scan, "not valid JSON: expected ':'");
}

bool scan_end(JsonScan *scan)
{
    scan_skip_blanks(scan);
    return scan->at == scan->end || scan_fail(scan, "more text follows the JSON object");
}
