#include "cve/schema.h"

#include <string.h>

#include "policy/nearest.h"

const char *const status_names[] = {"SUCCESS",     "TIMEOUT",         "CRASH",
                                    "UNSUPPORTED", "FRAMEWORK_ERROR", NULL};
const char *const state_names[] = {"PUBLISHED", "DISPUTED", "REJECTED", "RESERVED", NULL};

typedef enum { TEXT, NUMBER, OBJECT, ANYTHING } Kind;
enum { OPTIONAL = 1, LIST = 2, MAP = 4 };
enum { MOST_FIELDS = 8 };

typedef struct Field {
    const char *name;
    Kind kind;
    unsigned form;
    const struct Field *fields; /* of an object; ends with a NULL name */
    const char *const *words;   /* that a text may be */
} Field;

/* clang-format off */
#define END {0}
#define FIELD(key, type, how) {.name = (key), .kind = (type), .form = (how)}
#define NESTED(key, how, inner) {.name = (key), .kind = OBJECT, .form = (how), .fields = (inner)}
#define WORD(key, list) {.name = (key), .kind = TEXT, .words = (list)}

static const Field alert_location[] = {FIELD("file", TEXT, 0), FIELD("line", NUMBER, 0), END};
static const Field alert[] = {
    FIELD("ruleID", TEXT, 0), NESTED("location", 0, alert_location), FIELD("url", TEXT, OPTIONAL),
    END};
/* A run inside an entry is the same without the first two. */
static const Field logged_run[] = {
    FIELD("CVE", TEXT, 0), FIELD("commit", TEXT, 0), FIELD("toolID", TEXT, 0),
    WORD("status", status_names), NESTED("alerts", OPTIONAL | LIST, alert),
    FIELD("reproduction", TEXT, OPTIONAL), END};
static const Field log_file[] = {NESTED("runs", LIST, logged_run), END};

static const Field weak_location[] = {
    FIELD("file", TEXT, 0), FIELD("line", NUMBER, 0), FIELD("implicitExtension", TEXT, OPTIONAL),
    END};
static const Field weakness[] = {
    NESTED("location", 0, weak_location), FIELD("explanation", TEXT, 0), END};
static const Field side[] = {
    FIELD("commit", TEXT, 0), NESTED("weaknesses", OPTIONAL | LIST, weakness),
    FIELD("localSourceDirectory", TEXT, OPTIONAL), NESTED("runs", OPTIONAL | LIST, logged_run + 2),
    END};
static const Field entry[] = {
    FIELD("CVE", TEXT, 0), WORD("state", state_names), FIELD("repository", TEXT, 0),
    NESTED("prePatch", 0, side), NESTED("postPatch", 0, side), FIELD("CWEs", TEXT, OPTIONAL | LIST),
    END};

static const Field tool[] = {
    FIELD("bin", TEXT, 0), FIELD("args", TEXT, LIST), FIELD("timeout", NUMBER, OPTIONAL),
    FIELD("options", ANYTHING, OPTIONAL), END};
static const Field config[MOST_FIELDS + 1] = {
    FIELD("config-file", TEXT, OPTIONAL), FIELD("bcves", TEXT, OPTIONAL),
    FIELD("sources", TEXT, OPTIONAL), FIELD("results", TEXT, OPTIONAL),
    FIELD("reports", TEXT, OPTIONAL), FIELD("export", TEXT, OPTIONAL),
    FIELD("canonical-repositories-root", TEXT, OPTIONAL), NESTED("tools", OPTIONAL | MAP, tool),
    END};
/* clang-format on */

/* The place is put together on the way out, so that a valid file pays nothing for it. */
typedef struct {
    bool exact;
    GString *place;
    char *fault;
} Check;

int schema_find_word(const char *const *words, const char *word)
{
    for (int i = 0; word && words[i]; i++) {
        if (g_ascii_strcasecmp(words[i], word) == 0)
            return i;
    }
    return -1;
}

G_GNUC_PRINTF(2, 3) static bool fail(Check *check, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    check->fault = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return false;
}

static bool fail_below(Check *check, const char *key)
{
    g_string_prepend_c(g_string_prepend(check->place, shown(key)), '.');
    return false;
}

static bool check_text(Check *check, json_object *value, const char *const *words)
{
    const char *text = as_text(value);

    if (!text)
        return fail(check, "expected a string");
    if (strlen(text) != (size_t)json_object_get_string_len(value))
        return fail(check, "a string cannot hold \\u0000");
    if (!words ||
        (check->exact ? g_strv_contains(words, text) : schema_find_word(words, text) >= 0))
        return true;

    g_autofree char *choices = g_strjoinv(", ", (char **)words);
    return fail(check, "'%.60s' is not one of %s", shown(text), choices);
}

static bool check_field(Check *check, json_object *value, const Field *field);

static bool check_object(Check *check, json_object *object, const Field *fields)
{
    const char *names[MOST_FIELDS + 1] = {0};

    if (!json_object_is_type(object, json_type_object))
        return fail(check, "expected an object");
    for (size_t i = 0; fields[i].name; i++)
        names[i] = fields[i].name;
    json_object_object_foreach(object, key, unused)
    {
        bool is_close = false;
        if (g_strv_contains(names, key))
            continue;
        const char *nearest = nearest_word(key, names, &is_close);
        return is_close ? fail(check, "unknown key '%s'; did you mean '%s'?", shown(key), nearest)
                        : fail(check, "unknown key '%.60s'", shown(key));
    }
    for (const Field *field = fields; field->name; field++) {
        json_object *value = NULL;
        bool present = json_object_object_get_ex(object, field->name, &value);
        if (!present && !(field->form & OPTIONAL))
            return fail(check, "'%s' is missing", field->name);
        if (present && !check_field(check, value, field))
            return fail_below(check, field->name);
    }
    return true;
}

static bool check_one(Check *check, json_object *value, const Field *field)
{
    switch (field->kind) {
    case TEXT:
        return check_text(check, value, field->words);
    case NUMBER:
        return is_number(value) || fail(check, "expected a number");
    case OBJECT:
        return check_object(check, value, field->fields);
    default:
        return true;
    }
}

static bool check_field(Check *check, json_object *value, const Field *field)
{
    if (field->form & MAP) {
        if (!json_object_is_type(value, json_type_object))
            return fail(check, "expected an object");
        json_object_object_foreach(value, key, member)
        {
            if (!check_one(check, member, field))
                return fail_below(check, key);
        }
        return true;
    }
    if (!(field->form & LIST))
        return check_one(check, value, field);
    if (!json_object_is_type(value, json_type_array))
        return fail(check, "expected a list");
    FOR_ITEMS (item, value) {
        if (!check_one(check, item, field)) {
            g_autofree char *step = g_strdup_printf("[%zu]", item_index);
            g_string_prepend(check->place, step);
            return false;
        }
    }
    return true;
}

char *schema_fault(json_object *value, Schema schema, bool exact)
{
    static const Field *const roots[] = {entry, log_file, config};
    g_autoptr(GString) place = g_string_new(NULL);
    Check check = {exact, place, NULL};

    if (check_object(&check, value, roots[schema]) || !place->len)
        return check.fault;

    g_autofree char *fault = check.fault;
    return g_strconcat(place->str + 1, ": ", fault, NULL);
}
