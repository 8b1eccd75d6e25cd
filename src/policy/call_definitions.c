#include "policy/call_definitions.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "policy/policy.h"
#include "policy/quantity.h"
#include "report/error.h"
#include "report/json_scan.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { LIMIT_MIB = 4, SHA256_DIGITS = 64 };

static const struct {
    const char *name;
    char letter;
} types[] = {
    {"int32_t", TYPE_INT},         {"uint32_t", TYPE_UNSIGNED},
    {"int64_t", TYPE_LONG},        {"uint64_t", TYPE_UNSIGNED_LONG},
    {"flags", TYPE_UNSIGNED_LONG}, {"void*", TYPE_POINTER},
    {"unknown", TYPE_UNKNOWN},     {"char*", TYPE_STRING},
};

static void free_definition(void *data)
{
    CallDefinition *definition = data;

    g_free(definition->name);
    g_free(definition);
}

static char letter_of(const char *type)
{
    /* C programmers also write "char *". */
    g_auto(GStrv) words = g_strsplit(type ? type : "", " ", -1);
    g_autofree char *joined = g_strjoinv("", words);

    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (g_ascii_strcasecmp(types[i].name, joined) == 0)
            return types[i].letter;
    }
    return '\0';
}

static json_object *member(json_object *entry, const char *key)
{
    json_object_iter each;

    json_object_object_foreachC(entry, each)
    {
        if (g_ascii_strcasecmp(each.key, key) == 0)
            return each.val;
    }
    return NULL;
}

/* These return what is wrong, or NULL. */
static char *take_types(json_object *parameters, CallDefinition *definition)
{
    for (size_t i = 0; i < json_object_array_length(parameters); i++) {
        const char *type = json_object_get_string(json_object_array_get_idx(parameters, i));
        char letter = letter_of(type);
        if (!letter) {
            g_autofree char *shown = weir_printable(type ? type : "null");
            return g_strdup_printf("unknown type \"%s\"; the types are int32_t, uint32_t, int64_t, "
                                   "uint64_t, flags, void*, char* and unknown",
                                   shown);
        }
        /* No call has more, but files that list more are in use. */
        if (i < MOST_PARAMETERS)
            definition->types[i] = letter;
    }
    return NULL;
}

static char *take_entry(json_object *entry, GHashTable *definitions)
{
    if (!json_object_is_type(entry, json_type_object))
        return g_strdup("expected an object with \"number\", \"name\" and \"params\"");

    json_object *name = member(entry, "name");
    json_object *parameters = member(entry, "params");
    uint32_t value = 0;
    if (!quantity_parse_whole(json_object_get_string(member(entry, "number")), &value))
        return g_strdup("\"number\" must be a whole number from 0 to 4294967295");
    if (!json_object_is_type(name, json_type_string))
        return g_strdup("\"name\" must be a string");
    if (!json_object_is_type(parameters, json_type_array))
        return g_strdup("\"params\" must be a list of types");

    CallDefinition *definition = g_new0(CallDefinition, 1);
    definition->name = g_strstrip(g_strdup(json_object_get_string(name)));
    if (!g_hash_table_insert(definitions, GUINT_TO_POINTER(value), definition))
        return g_strdup_printf("call %u is defined twice", value);
    return take_types(parameters, definition);
}

GHashTable *call_definitions_parse(const char *path, const char *text, WeirError **error)
{
    g_autoptr(GHashTable) definitions = g_hash_table_new_full(NULL, NULL, NULL, free_definition);
    g_autoptr(json_tokener) tokener = json_tokener_new();
    JsonScan scan = {path, text, text, strchr(text, '\0'), tokener, .error = error};

    if (!scan_mark(&scan, '[')) {
        scan_fail(&scan, "expected a JSON list of call definitions");
        return NULL;
    }
    while (!scan_mark(&scan, ']')) {
        const JsonScan start = scan;
        g_autoptr(json_object) entry = NULL;
        if (!scan_value(&scan, &entry))
            return NULL;

        g_autofree char *problem = take_entry(entry, definitions);
        if (!(problem ? scan_fail(&start, problem) : scan_separator(&scan, ']')))
            return NULL;
    }
    return scan_end(&scan) ? g_steal_pointer(&definitions) : NULL;
}

static bool read_exactly(const char *path, char **bytes, size_t *length, WeirError **error)
{
    struct stat status;

    if (stat(path, &status) == 0 && (!S_ISREG(status.st_mode) || status.st_size > LIMIT_MIB << 20))
        return error_set(error, WEIR_STEP_READ, path, 0,
                         "call definitions must be a regular file of at most %d MiB", LIMIT_MIB);
    return g_file_get_contents(path, bytes, length, NULL) ||
           error_set(error, WEIR_STEP_READ, path, errno, "cannot read the call definitions");
}

static bool check_hash(const char *path, const char *bytes, size_t length, const char *sha256,
                       WeirError **error)
{
    if (strlen(sha256) != SHA256_DIGITS ||
        strspn(sha256, "0123456789abcdefABCDEF") != SHA256_DIGITS)
        return error_set(error, WEIR_STEP_DESCRIBE, path, 0,
                         "the SHA-256 that is pinned for it must be %d hexadecimal digits",
                         SHA256_DIGITS);

    g_autofree char *actual =
        g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)bytes, length);
    return g_ascii_strcasecmp(actual, sha256) == 0 ||
           error_set(error, WEIR_STEP_READ, path, 0, "its SHA-256 is %s, and not the pinned %s",
                     actual, sha256);
}

bool weir_policy_load_call_definitions(WeirPolicy *policy, const char *path, const char *sha256,
                                       WeirError **error)
{
    g_autofree char *bytes = NULL;
    size_t length = 0;

    if (!path)
        return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0, "call definitions need a path");
    if (!read_exactly(path, &bytes, &length, error) || !bytes ||
        (sha256 && !check_hash(path, bytes, length, sha256, error)))
        return false;
    if (strlen(bytes) != length)
        return error_set(error, WEIR_STEP_READ, path, 0,
                         "byte %zu is a NUL; call definitions must be JSON in UTF-8",
                         strlen(bytes) + 1);

    const char *text =
        g_str_has_prefix(bytes, BYTE_ORDER_MARK) ? bytes + strlen(BYTE_ORDER_MARK) : bytes;
    g_autoptr(GHashTable) definitions = call_definitions_parse(path, text, error);
    if (!definitions)
        return false;
    g_free(policy->call_definitions);
    policy->call_definitions = g_strdup(text);
    weir_policy_protect(policy, path);
    return true;
}
