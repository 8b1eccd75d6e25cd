/* Findings as SARIF 2.1.0, with all that GitHub's code scanning requires. */
#include <unistd.h>

#include "config.h"
#include "report/findings.h"
#include "report/flow_words.h"
#include "report/footprint.h"
#include "report/forms.h"
#include "report/json_scan.h"
#include "report/words.h"

#define SCHEMA "https://json.schemastore.org/sarif-2.1.0.json"
#define ROOT_ID "%SRCROOT%"

enum { HASH_DIGITS = 16 };

typedef struct {
    const char *key;
    json_object *value; /* NULL leaves the member out */
} Member;

#define OBJECT(...) object_of((const Member[]){__VA_ARGS__, {NULL, NULL}})
#define LIST(...) list_of((json_object *const[]){__VA_ARGS__, NULL})
#define STRING json_object_new_string
#define NUMBER json_object_new_uint64

static json_object *object_of(const Member *members)
{
    json_object *object = json_object_new_object();

    for (; members->key; members++) {
        if (members->value)
            json_object_object_add(object, members->key, members->value);
    }
    return object;
}

static json_object *list_of(json_object *const *items)
{
    json_object *list = json_object_new_array();

    for (; *items; items++)
        json_object_array_add(list, *items);
    return list;
}

static json_object *taken(char *text)
{
    g_autofree char *owned = text;

    return STRING(owned);
}

/* A viewer would make a link of "[name](address)". */
static json_object *message(const char *printable)
{
    g_autoptr(GString) text = g_string_new(printable);

    g_string_replace(text, "](", "] (", 0);
    return OBJECT({"text", STRING(text->str)});
}

/* The top of the repository that holds folder, or else folder. */
static char *source_root(const char *folder)
{
    g_autoptr(GString) root = g_string_new(folder);

    while (strchr(root->str, '/')) {
        g_autofree char *marker = g_build_filename(root->str, ".git", NULL);
        if (access(marker, F_OK) == 0)
            return g_strdup(root->str);
        g_string_truncate(root, (size_t)(strrchr(root->str, '/') - root->str));
    }
    return g_strdup(folder);
}

static json_object *uri(const char *before, const char *path, const char *after)
{
    g_autofree char *escaped = g_uri_escape_string(path, "/", false);

    return taken(g_strconcat(before, escaped, after, NULL));
}

static json_object *artifact(const char *root, const char *path)
{
    const char *relative = path_relative(path, root);

    if (*relative == '/')
        return OBJECT({"uri", uri("file://", path, "")});
    return OBJECT({"uri", uri("", relative, "")}, {"uriBaseId", STRING(ROOT_ID)});
}

/* Without its line end, and empty if it cannot be read. */
static char *source_line(const WeirLocation *location)
{
    bool is_there = location->file && g_file_test(location->file, G_FILE_TEST_IS_REGULAR);
    FILE *stream = is_there ? fopen(location->file, "re") : NULL;
    g_autofree char *line = NULL;
    size_t size = 0;
    uint32_t number = 0;

    while (stream && number < location->line && getline(&line, &size, stream) >= 0)
        number++;
    if (stream)
        fclose(stream);
    return g_strchomp(g_utf8_make_valid(line && number == location->line ? line : "", -1));
}

/* GitHub wants a line even of a program that has no source. */
static json_object *region(const WeirLocation *location)
{
    g_autofree char *text = source_line(location);
    uint32_t line = location->file ? MAX(location->line, 1) : 1;

    return OBJECT({"startLine", NUMBER(line)}, {"startColumn", NUMBER(strspn(text, " \t") + 1)},
                  {"endLine", NUMBER(line)}, {"endColumn", NUMBER(g_utf8_strlen(text, -1) + 1)});
}

static json_object *place(const char *root, const WeirLocation *location, const char *note)
{
    const char *path = location->file ?: location->module ?: "generated-code";
    json_object *physical =
        OBJECT({"artifactLocation", artifact(root, path)}, {"region", region(location)},
               {"address",
                location->file ? NULL : OBJECT({"offsetFromParent", NUMBER(location->offset)})});
    json_object *function = location->function
                                ? LIST(OBJECT({"name", taken(weir_printable(location->function))},
                                              {"kind", STRING("function")}))
                                : NULL;

    return OBJECT({"physicalLocation", physical}, {"logicalLocations", function},
                  {"message", note ? message(note) : NULL});
}

static void add_stack(json_object *stacks, const char *root, const char *note, WeirStack stack)
{
    if (!stack.count)
        return;

    json_object *frames = json_object_new_array();
    for (size_t i = 0; i < stack.count; i++)
        json_object_array_add(frames, OBJECT({"location", place(root, &stack.frames[i], NULL)}));
    json_object_array_add(stacks, OBJECT({"message", message(note)}, {"frames", frames}));
}

/* Made of the line's text, so that it survives changes above the line. seen counts its repeats. */
static json_object *fingerprint(const WeirFinding *finding, GHashTable *seen)
{
    const WeirLocation *location = finding->location;
    g_autofree char *text = source_line(location);
    g_autofree char *key = g_strdup_printf("%s %s %s", rule_words.names[finding->rule],
                                           location->function ?: "", g_strchug(text));
    char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    unsigned repeat = GPOINTER_TO_UINT(g_hash_table_lookup(seen, hash)) + 1;
    json_object *value = taken(g_strdup_printf("%.*s:%u", HASH_DIGITS, hash, repeat));

    g_hash_table_insert(seen, hash, GUINT_TO_POINTER(repeat));
    return OBJECT({"primaryLocationLineHash", value});
}

static json_object *result_message(const char *root, const WeirFinding *finding)
{
    g_autoptr(GString) text = g_string_new(finding->message);
    Ranges origins = ranges_view(finding->origins.ranges, finding->origins.count);

    g_string_append(text, g_str_has_suffix(text->str, ".") ? " " : ". ");
    words_append_name(text, path_relative(finding->input, root), NULL);
    g_string_append(text, " reproduces it");
    if (origins.count) {
        g_string_append(text, ", through ");
        words_append_bytes(text, &origins);
    }
    g_string_append_c(text, '.');
    return message(text->str);
}

static json_object *attachment(const char *root, const WeirFinding *finding)
{
    json_object *regions = json_object_new_array();

    for (size_t i = 0; i < finding->origins.count; i++) {
        WeirRange range = finding->origins.ranges[i];
        json_object_array_add(regions, OBJECT({"byteOffset", NUMBER(range.start)},
                                              {"byteLength", NUMBER(range.end - range.start)}));
    }
    return OBJECT({"description", message("An input that reproduces the fault.")},
                  {"artifactLocation", artifact(root, finding->input)}, {"regions", regions});
}

static json_object *result(const char *root, const WeirFinding *finding, GHashTable *seen)
{
    json_object *stacks = json_object_new_array();
    const char *check_note = "The last check that the input passed.";

    add_stack(stacks, root, "The fault.", finding->stack);
    add_stack(stacks, root, "The block was allocated here.", finding->allocated);
    add_stack(stacks, root, "The block was freed here.", finding->freed);
    return OBJECT(
        {"ruleId", STRING(rule_words.names[finding->rule])}, {"ruleIndex", NUMBER(finding->rule)},
        {"level", STRING("error")}, {"message", result_message(root, finding)},
        {"locations", LIST(place(root, finding->location, NULL))},
        {"relatedLocations", finding->check ? LIST(place(root, finding->check, check_note)) : NULL},
        {"stacks", stacks}, {"attachments", LIST(attachment(root, finding))},
        {"partialFingerprints", fingerprint(finding, seen)});
}

static json_object *driver(void)
{
    json_object *rules = json_object_new_array();

    for (WeirRule rule = 0; rule < rule_words.count; rule++) {
        const RuleFacts *facts = rule_facts(rule);
        json_object *tags =
            LIST(STRING("security"), taken(g_strdup_printf("external/cwe/cwe-%03u", facts->cwe)));
        json_object *properties = OBJECT({"tags", tags}, {"precision", STRING("very-high")},
                                         {"security-severity", STRING(facts->severity)});
        json_object_array_add(rules,
                              OBJECT({"id", STRING(rule_words.names[rule])},
                                     {"shortDescription", message(facts->title)},
                                     {"fullDescription", message(facts->description)},
                                     {"help", message(facts->advice)},
                                     {"defaultConfiguration", OBJECT({"level", STRING("error")})},
                                     {"properties", properties}));
    }
    return OBJECT({"name", STRING("weir")}, {"semanticVersion", STRING(WEIR_VERSION)},
                  {"rules", rules});
}

static json_object *invocation(const WeirReport *report)
{
    json_object *notices = json_object_new_array();
    const char *sentence;

    for (size_t i = 0; (sentence = weir_report_incomplete(report, i)); i++)
        json_object_array_add(notices,
                              OBJECT({"level", STRING("warning")}, {"message", message(sentence)}));
    return OBJECT({"executionSuccessful", json_object_new_boolean(true)},
                  {"toolExecutionNotifications", notices});
}

void sarif_write(const WeirReport *report, FILE *stream)
{
    g_autofree char *root = source_root(weir_report_outcome(report)->cwd);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_object *results = json_object_new_array();
    const WeirFinding *finding;

    for (size_t i = 0; (finding = weir_report_finding(report, i)); i++)
        json_object_array_add(results, result(root, finding, seen));

    json_object *base = uri("file://", root, g_str_has_suffix(root, "/") ? "" : "/");
    json_object *run = OBJECT({"tool", OBJECT({"driver", driver()})},
                              {"originalUriBaseIds", OBJECT({ROOT_ID, OBJECT({"uri", base})})},
                              {"columnKind", STRING("unicodeCodePoints")},
                              {"invocations", LIST(invocation(report))}, {"results", results});
    g_autoptr(json_object) log =
        OBJECT({"properties", OBJECT({"weirFormat", NUMBER(REPORT_FORMAT)})},
               {"$schema", STRING(SCHEMA)}, {"version", STRING("2.1.0")}, {"runs", LIST(run)});
    int layout = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    fprintf(stream, "%s\n", json_object_to_json_string_ext(log, layout));
}
