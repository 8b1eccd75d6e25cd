#include "report/json_fields.h"

#include <inttypes.h>
#include <string.h>

#include "report/error.h"

enum { MAX_KEY_BYTES = 32 };
#define MAX_MS 1e12
#define MAX_EXACT_DOUBLE 0x1p53

void field_fail(JsonCursor *cursor, const char *key, const char *what, ...)
{
    if (cursor->error)
        return;

    g_autoptr(GString) message = g_string_new(cursor->within);
    if (cursor->index >= 0)
        g_string_append_printf(message, "[%zd]", cursor->index);
    if (cursor->member)
        g_string_append_printf(message, "%s%s", message->len ? "." : "", cursor->member);
    if (key)
        g_string_append_printf(message, "%s%s", message->len ? "." : "", key);
    g_string_append(message, ": ");

    va_list arguments;
    va_start(arguments, what);
    g_string_append_vprintf(message, what, arguments);
    va_end(arguments);
    error_set(&cursor->error, WEIR_STEP_READ, cursor->path, 0, "%s", message->str);
}

bool field_present(const JsonCursor *cursor, const char *key)
{
    return json_object_object_get(cursor->object, key) != NULL;
}

static json_object *require(JsonCursor *cursor, const char *key)
{
    json_object *value = NULL;

    if (!json_object_object_get_ex(cursor->object, key, &value))
        field_fail(cursor, key, "this field is missing");
    return value;
}

static bool check_type(JsonCursor *cursor, const char *key, json_object *value, json_type type)
{
    static const char *const names[] = {
        [json_type_null] = "null",        [json_type_boolean] = "true or false",
        [json_type_double] = "a number",  [json_type_int] = "a number",
        [json_type_object] = "an object", [json_type_array] = "a list",
        [json_type_string] = "a string",
    };
    json_type found = json_object_get_type(value);

    if (found == type || (found == json_type_int && type == json_type_double))
        return true;
    field_fail(cursor, key, "expected %s, found %s", names[type], names[found]);
    return false;
}

json_object *field_of_type(JsonCursor *cursor, const char *key, json_type type)
{
    json_object *value = require(cursor, key);

    return check_type(cursor, key, value, type) ? value : NULL;
}

bool field_flag(JsonCursor *cursor, const char *key)
{
    return json_object_get_boolean(field_of_type(cursor, key, json_type_boolean));
}

uint64_t field_integer(JsonCursor *cursor, const char *key, uint64_t least, uint64_t most)
{
    json_object *value = field_of_type(cursor, key, json_type_double);
    double real = json_object_get_double(value);
    bool whole = real >= 0 && (json_object_is_type(value, json_type_int) ||
                               (real <= MAX_EXACT_DOUBLE && real == (double)(uint64_t)real));
    uint64_t number = whole ? json_object_get_uint64(value) : 0;

    if (whole && number >= least && number <= most)
        return number;
    field_fail(cursor, key, "expected a whole number from %" PRIu64 " to %" PRIu64, least, most);
    return least;
}

double field_ms(JsonCursor *cursor, const char *key)
{
    double ms = json_object_get_double(field_of_type(cursor, key, json_type_double));

    if (ms >= 0 && ms <= MAX_MS)
        return ms;
    field_fail(cursor, key, "expected milliseconds from 0 to " G_STRINGIFY(MAX_MS));
    return 0;
}

static const char *text_of(JsonCursor *cursor, const char *key, json_object *value)
{
    if (!check_type(cursor, key, value, json_type_string))
        return "";

    const char *text = json_object_get_string(value);
    if (strlen(text) != (size_t)json_object_get_string_len(value))
        field_fail(cursor, key, "a string cannot hold a NUL character");
    return text;
}

int field_word(JsonCursor *cursor, const char *key, const Vocabulary *vocabulary)
{
    const char *word = text_of(cursor, key, require(cursor, key));
    for (size_t i = 0; i < vocabulary->count; i++) {
        if (vocabulary->names[i] && g_ascii_strcasecmp(word, vocabulary->names[i]) == 0)
            return (int)i;
    }

    g_autoptr(GString) choices = g_string_new(NULL);
    for (size_t i = 0; i < vocabulary->count; i++) {
        if (vocabulary->names[i])
            g_string_append_printf(choices, "%s%s", choices->len ? ", " : "", vocabulary->names[i]);
    }
    g_autofree char *start = g_strndup(word, MAX_KEY_BYTES);
    g_autofree char *shown = weir_printable(start);
    field_fail(cursor, key, "'%s' is not one of: %s (is the report from a newer weir?)", shown,
               choices->str);
    return 0;
}

static char *decode_hex(JsonCursor *cursor, const char *key, const char *digits)
{
    char *bytes = g_malloc0(strlen(digits) / 2 + 1);

    for (char *next = bytes; *digits; digits += 2) {
        int high = g_ascii_xdigit_value(digits[0]);
        int low = g_ascii_xdigit_value(digits[1]);
        if (high < 0 || low < 0 || high + low == 0) {
            field_fail(cursor, key, "expected pairs of hexadecimal digits, other than 00");
            break;
        }
        *next++ = (char)(high << 4 | low);
    }
    return bytes;
}

static bool has_hex(const JsonCursor *cursor, const char *key, char hex_key[MAX_KEY_BYTES])
{
    g_strlcpy(hex_key, key, MAX_KEY_BYTES);
    g_strlcat(hex_key, "_hex", MAX_KEY_BYTES);
    return field_present(cursor, hex_key);
}

char *field_string(JsonCursor *cursor, const char *key)
{
    const char *text = text_of(cursor, key, require(cursor, key));
    char hex_key[MAX_KEY_BYTES];

    if (!has_hex(cursor, key, hex_key))
        return g_strdup(text);
    return decode_hex(cursor, hex_key, text_of(cursor, hex_key, require(cursor, hex_key)));
}

static GStrv read_list(JsonCursor *cursor, const char *key, bool hex)
{
    json_object *list = field_of_type(cursor, key, json_type_array);
    size_t length = list ? json_object_array_length(list) : 0;
    GStrv words = g_new0(char *, length + 1);

    for (size_t i = 0; i < length; i++) {
        g_autofree char *place = g_strdup_printf("%s[%zu]", key, i);
        const char *text = text_of(cursor, place, json_object_array_get_idx(list, i));
        words[i] = hex ? decode_hex(cursor, place, text) : g_strdup(text);
    }
    return words;
}

GStrv field_strings(JsonCursor *cursor, const char *key)
{
    g_auto(GStrv) words = read_list(cursor, key, false);
    char hex_key[MAX_KEY_BYTES];
    if (!has_hex(cursor, key, hex_key))
        return g_steal_pointer(&words);

    GStrv exact = read_list(cursor, hex_key, true);
    if (g_strv_length(exact) != g_strv_length(words))
        field_fail(cursor, hex_key, "expected as many strings as %s has", key);
    return exact;
}

char *field_optional_string(JsonCursor *cursor, const char *key)
{
    return field_present(cursor, key) ? field_string(cursor, key) : NULL;
}

uint64_t field_optional_count(JsonCursor *cursor, const char *key, uint64_t absent)
{
    return field_present(cursor, key) ? field_integer(cursor, key, 0, UINT64_MAX) : absent;
}
