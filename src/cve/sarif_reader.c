#include "cve/sarif_reader.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_BASES = 16, DISPLACED_ID = 2 };

typedef struct {
    Job *job;
    const SarifReading *how;
    json_object *run;
    GHashTable *rules; /* by id */
} Reading;

static json_object *indexed(json_object *list, json_object *holder, const char *key)
{
    double index = get_number(holder, key, -1);

    return index >= 0 && index < (double)length_of(list) ? item_of(list, (size_t)index) : NULL;
}

static void index_rules(Reading *reading, json_object *component)
{
    FOR_ITEMS (rule, get(component, "rules")) {
        if (get_text(rule, "id"))
            g_hash_table_insert(reading->rules, (void *)get_text(rule, "id"), rule);
    }
}

/* *rule is its description, if the log has one. */
static const char *find_rule(const Reading *reading, json_object *result, json_object **rule)
{
    json_object *tool = get(reading->run, "tool");
    json_object *reference = get(result, "rule");
    json_object *extension =
        indexed(get(tool, "extensions"), get(reference, "toolComponent"), "index");
    json_object *rules = get(extension ? extension : get(tool, "driver"), "rules");
    const char *id =
        get_text(result, "ruleId") ? get_text(result, "ruleId") : get_text(reference, "id");

    *rule = id ? g_hash_table_lookup(reading->rules, id) : indexed(rules, result, "ruleIndex");
    if (!*rule)
        *rule = indexed(rules, reference, "index");
    if (!id)
        id = get_text(*rule, "id");
    return id ? id : "unnamed";
}

/* As in "external/cwe/cwe-079" or "CWE-79: Cross-site scripting". */
static bool names_wanted_cwe(const Job *job, const char *text)
{
    const char *mark = text ? strcasestr(text, "cwe-") : NULL;
    unsigned cwe = mark ? strtoul(mark + strlen("cwe-"), NULL, 10) : 0;

    return cwe && job_wants(job, 0, cwe);
}

static bool is_wanted_taxon(const Job *job, json_object *taxon)
{
    const char *taxonomy = get_text(get(taxon, "toolComponent"), "name");
    const char *id = get_text(taxon, "id");
    g_autofree char *whole = taxonomy && id ? g_strconcat(taxonomy, "-", id, NULL) : NULL;

    return names_wanted_cwe(job, id) || names_wanted_cwe(job, whole);
}

static bool is_wanted(const Reading *reading, json_object *result, json_object *rule,
                      const char *id)
{
    const Job *job = reading->job;
    const RuleFamily *table = reading->how->rules;
    bool wanted = !reading->how->by_cwe || job_wants(job, table ? family_of_rule(table, id) : 0, 0);

    FOR_ITEMS (taxon, get(result, "taxa"))
        wanted |= is_wanted_taxon(job, taxon);
    FOR_ITEMS (relationship, get(rule, "relationships"))
        wanted |= is_wanted_taxon(job, get(relationship, "target"));
    FOR_ITEMS (tag, get(get(rule, "properties"), "tags"))
        wanted |= names_wanted_cwe(job, as_text(tag));
    return wanted;
}

static bool is_alert(json_object *result)
{
    const char *kind = get_text(result, "kind");
    bool stands = (!kind || g_str_equal(kind, "fail")) &&
                  g_strcmp0(get_text(result, "baselineState"), "absent") != 0;

    FOR_ITEMS (suppression, get(result, "suppressions")) {
        const char *status = get_text(suppression, "status");
        stands &= status && !g_str_equal(status, "accepted");
    }
    return stands;
}

/* Some tools escape nothing, so a percent sign may be the name's own. */
static char *decode(const char *base, const char *uri)
{
    if (g_ascii_strncasecmp(uri, "file:", strlen("file:")) == 0)
        uri += strlen("file:");
    else if (strstr(uri, "://"))
        return NULL;
    if (g_str_has_prefix(uri, "//localhost/"))
        uri += strlen("//localhost");
    else if (g_str_has_prefix(uri, "//"))
        uri += strlen("//");

    g_autofree char *unescaped = g_uri_unescape_string(uri, NULL);
    g_autofree char *raw = g_canonicalize_filename(uri, base);
    g_autofree char *path = unescaped ? g_canonicalize_filename(unescaped, base) : NULL;
    bool is_raw = !path || (strchr(uri, '%') && access(path, F_OK) != 0 && access(raw, F_OK) == 0);
    return is_raw ? g_steal_pointer(&raw) : g_steal_pointer(&path);
}

/* An absolute path, or NULL. A base that the log does not define is the root. */
static char *resolve(const Reading *reading, json_object *artifact, int depth)
{
    const char *uri = get_text(artifact, "uri");
    const char *id = get_text(artifact, "uriBaseId");
    json_object *above = id ? get(get(reading->run, "originalUriBaseIds"), id) : NULL;
    if (!uri || depth == MOST_BASES)
        return NULL;

    g_autofree char *base = resolve(reading, above, depth + 1);
    return decode(base ? base : reading->how->root, uri);
}

static json_object *find_place(const Reading *reading, json_object *result, const char *id)
{
    json_object *location = item_of(get(result, "locations"), 0);

    FOR_ITEMS (related, get(result, "relatedLocations")) {
        if (g_strcmp0(id, reading->how->displaced_rule) == 0 &&
            get_number(related, "id", -1) == DISPLACED_ID)
            location = related;
    }
    return get(location, "physicalLocation");
}

static void take_result(const Reading *reading, json_object *result)
{
    json_object *rule = NULL;
    const char *id = find_rule(reading, result, &rule);
    if (!is_alert(result) || !is_wanted(reading, result, rule, id))
        return;

    json_object *place = find_place(reading, result, id);
    json_object *artifact = get(place, "artifactLocation");
    if (!get_text(artifact, "uri"))
        artifact = get(indexed(get(reading->run, "artifacts"), artifact, "index"), "location");

    g_autofree char *path = resolve(reading, artifact, 0);
    job_alert(reading->job, reading->how->root, id, path,
              get_number(get(place, "region"), "startLine", 0), get_text(rule, "helpUri"));
}

static bool take_run(Job *job, json_object *run, const SarifReading *how)
{
    g_autoptr(GHashTable) rules = g_hash_table_new(g_str_hash, g_str_equal);
    Reading reading = {job, how, run, rules};
    json_object *driver = get(get(run, "tool"), "driver");
    const char *version = get_text(driver, "version");

    FOR_ITEMS (invocation, get(run, "invocations")) {
        json_object *successful = get(invocation, "executionSuccessful");
        if (successful && !json_object_get_boolean(successful))
            return job_fail(job, RUN_CRASH, "the tool's SARIF says that it did not succeed");
    }
    job->facts.version = g_intern_string(version ? version : get_text(driver, "semanticVersion"));
    FOR_ITEMS (extension, get(get(run, "tool"), "extensions"))
        index_rules(&reading, extension);
    index_rules(&reading, driver);
    FOR_ITEMS (result, get(run, "results"))
        take_result(&reading, result);
    return true;
}

bool sarif_take_alerts(Job *job, json_object *log, SarifReading how)
{
    g_autoptr(json_object) owned = log;
    bool analysed = false;

    if (!log)
        return false;
    FOR_ITEMS (run, get(log, "runs")) {
        analysed |= json_object_is_type(get(run, "results"), json_type_array);
        if (!take_run(job, run, &how))
            return false;
    }
    return analysed || job_fail(job, RUN_CRASH,
                                "the tool's SARIF has no list of results: nothing was analysed");
}
