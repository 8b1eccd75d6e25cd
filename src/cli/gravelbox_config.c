#include "cli/gravelbox_config.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "policy/call_rules.h"
#include "policy/nearest.h"
#include "policy/quantity.h"
#include "policy/reader.h"
#include "report/error.h"
#include "report/json_file.h"

enum { SHA256_DIGITS = 64, UPSTREAM_STRING_BYTES = 32 };

static const char *const config_keys[] = {"signature",
                                          "password",
                                          "syscall-definition",
                                          "syscall-definition-sha256",
                                          "pinentry",
                                          "max-string-length",
                                          "default-action",
                                          "default-errno",
                                          "action-groups",
                                          "action-group",
                                          NULL};

static const char *const action_names[] = {
    [WEIR_CALL_ALLOW] = "allow", [WEIR_CALL_DENY] = "deny", [WEIR_CALL_ASK] = "ask", NULL};

void gravelbox_config_clear(GravelboxConfig *config)
{
    g_clear_pointer(&config->policy, weir_policy_free);
    g_clear_pointer(&config->files, g_ptr_array_unref);
    g_free(config->pinentry);
    g_free(config->password_hash);
}

static bool reject(const char *path, const char *kind, const WeirError *error)
{
    g_autofree char *shown = weir_printable(path);

    fprintf(stderr, "Configuration error: %s is not a valid %s file\n%s\n", shown, kind,
            error->message);
    return false;
}

/* As in GravelBox, the last of two equal keys counts, and null is as good as absent. */
static const JsonNode *member(const JsonNode *object, const char *key)
{
    for (guint i = object->items->len; i-- > 0;) {
        const JsonNode *value = object->items->pdata[i];
        if (reader_is_word(value->key, key))
            return value->type == json_type_null ? NULL : value;
    }
    return NULL;
}

static const JsonNode *required_member(Reader *reader, const JsonNode *object, const char *key)
{
    const JsonNode *value = member(object, key);

    if (!value)
        reader_fail(reader, object, "\"%s\" is missing", key);
    return value;
}

/* *text stays NULL if the value is absent or empty. */
static bool take_text(Reader *reader, const JsonNode *value, char **text)
{
    if (value && !reader_expect(reader, value, json_type_string, "a string"))
        return false;
    if (value && *json_tree_text(value))
        *text = g_strdup(json_tree_text(value));
    return true;
}

/* From the working directory, as in GravelBox; failing that, from the config's. Both are protected,
 * so that the target cannot plant a file for the next run. */
static const char *locate(GravelboxConfig *config, const Reader *reader, const char *path)
{
    g_autofree char *beside = g_build_filename(reader->base, path, NULL);

    g_ptr_array_add(config->files, g_strdup(path));
    if (!g_path_is_absolute(path) && access(path, F_OK) != 0 && access(beside, F_OK) == 0)
        g_ptr_array_add(config->files, g_steal_pointer(&beside));
    return config->files->pdata[config->files->len - 1];
}

/* The name of the signature is all that is taken from a config before it is verified. */
static bool verify(GravelboxConfig *config, Reader *reader, const JsonNode *root, GBytes *bytes,
                   Trust *trust)
{
    WeirError **error = reader->place.error;
    const char *path = reader->place.path;
    const JsonNode *value = member(root, "signature");
    g_autofree char *name = NULL;

    if (!take_text(reader, value, &name))
        return reject(path, "configuration", *error);
    if (!name && trust) {
        reader_fail(reader, value ? value : root,
                    "\"signature\" is missing; name the signature file, or pass --no-signature");
        return reject(path, "configuration", *error);
    }
    const char *signature = name ? locate(config, reader, name) : NULL;

    switch (trust ? trust_verify(trust, path, bytes, signature, error) : TRUST_OK) {
    case TRUST_OK:
        return true;
    case TRUST_BAD_SIGNATURE:
        return reject(signature, "signature", *error);
    case TRUST_NO_ANSWER:
        fprintf(stderr, "%s: %s\n", trust->key_descriptor < 0 ? "Pinentry error" : "Error",
                (*error)->message);
        return false;
    default:
        return false;
    }
}

/* GravelBox ignores unknown keys, but a mistyped "password" should not pass unnoticed. */
static void mention_typos(const Reader *reader, const JsonNode *root)
{
    for (guint i = 0; i < root->items->len; i++) {
        const JsonNode *key = ((const JsonNode *)root->items->pdata[i])->key;
        bool is_close = false;
        const char *meant = nearest_word(json_tree_text(key), config_keys, &is_close);
        g_autofree char *shown = weir_printable(json_tree_text(key));

        if (is_close && !reader_is_word(key, meant))
            cli_say("%s:%zu: ignoring the key \"%s\"; did you mean \"%s\"?", reader->name,
                    key->line, shown, meant);
    }
}

static bool take_errno(Reader *reader, const JsonNode *value, int *number)
{
    return !value || reader_take_errno(reader, value, number);
}

static int take_action(Reader *reader, const JsonNode *object, const char *key)
{
    const JsonNode *value = required_member(reader, object, key);

    return value && reader_expect(reader, value, json_type_string, "an action")
               ? reader_find_word(reader, value, "action", action_names)
               : -1;
}

/* Respells what only C++'s ECMAScript has. "[^]]" is left as the class that its author meant. */
static char *pattern_for_pcre(const char *at)
{
    GString *out = g_string_new(NULL);

    for (bool in_class = false; *at;) {
        size_t opening = in_class || *at != '[' ? 0 : 1 + (at[1] == '^');
        size_t length = *at == '\\' && at[1] ? 2 : 1;

        if (g_str_has_prefix(at, "\\u00") && strspn(at + 4, "0123456789abcdefABCDEF") >= 2) {
            g_string_append(out, "\\x");
            at += 4;
            length = 2;
        } else if (opening && at[opening] == ']' && at[opening + 1] != ']') {
            g_string_append(out, opening == 1 ? "[^\\s\\S]" : "[\\s\\S]");
            at += opening + 1;
            continue;
        } else if (opening) {
            in_class = true;
            length = opening + (at[opening] == ']');
        } else if (in_class && g_str_has_prefix(at, "[:") && strstr(at + 2, ":]")) {
            length = strstr(at + 2, ":]") + 2 - at;
            if (length == strlen("[:d:]")) {
                g_string_append_printf(out, "\\%c", at[2]);
                at += length;
                continue;
            }
        } else if (*at == ']') {
            in_class = false;
        }
        g_string_append_len(out, at, (gssize)length);
        at += length;
    }
    return g_string_free(out, false);
}

static bool read_pattern(Reader *reader, const JsonNode *pattern, WeirCallAction action, int number)
{
    if (!reader_expect(reader, pattern, json_type_string, "a pattern"))
        return false;

    g_autofree char *origin = reader_origin(reader, action_names[action], pattern);
    g_autofree char *text = pattern_for_pcre(json_tree_text(pattern));
    g_autoptr(WeirError) error = NULL;
    return policy_add_call_rule(reader->policy, action, number, text, origin, &error) ||
           reader_fail(reader, pattern, "%s", error->message);
}

static bool read_group(Reader *reader, const JsonNode *group)
{
    if (!reader_expect(reader, group, json_type_object, "an object with an action and patterns"))
        return false;

    int number = 0;
    int action = take_action(reader, group, "action");
    const JsonNode *patterns = action < 0 ? NULL : required_member(reader, group, "patterns");
    if (!patterns || !reader_expect(reader, patterns, json_type_array, "an array of patterns") ||
        !take_errno(reader, member(group, "errno"), &number))
        return false;
    for (guint i = 0; i < patterns->items->len; i++) {
        if (!read_pattern(reader, patterns->items->pdata[i], action, number))
            return false;
    }
    return true;
}

static bool read_groups(Reader *reader, const JsonNode *root)
{
    const JsonNode *singular = member(root, "action-group");
    if (singular && member(root, "action-groups"))
        return reader_fail(reader, singular->key,
                           "\"action-group\" and \"action-groups\" are one setting; keep one");

    const JsonNode *groups = singular ? singular : required_member(reader, root, "action-groups");
    if (!groups || !reader_expect(reader, groups, json_type_array, "an array of action groups"))
        return false;
    for (guint i = 0; i < groups->items->len; i++) {
        if (!read_group(reader, groups->items->pdata[i]))
            return false;
    }
    return true;
}

static bool read_default(Reader *reader, const JsonNode *root)
{
    int number = 0;
    int action = take_action(reader, root, "default-action");

    if (action < 0 || !take_errno(reader, member(root, "default-errno"), &number))
        return false;
    weir_policy_set_call_default(reader->policy, action, number);
    return true;
}

/* Patterns that were written for a definition file expect GravelBox's cut. */
static bool read_string_length(Reader *reader, const JsonNode *value, bool has_definitions)
{
    uint32_t bytes = 0;

    if (value && !quantity_parse_whole(json_tree_text(value), &bytes))
        return reader_fail(reader, value, "\"max-string-length\" must be a whole number of bytes");
    if (bytes > 0)
        weir_policy_set_call_string_length(reader->policy, bytes);
    else if (has_definitions)
        weir_policy_set_call_string_length(reader->policy, UPSTREAM_STRING_BYTES);
    return true;
}

static bool take_hash(Reader *reader, const JsonNode *value, size_t digits, char **hash)
{
    return take_text(reader, value, hash) && (!*hash || reader_expect_hex(reader, value, digits));
}

static bool read_settings(GravelboxConfig *config, Reader *reader, const JsonNode *root)
{
    WeirError **error = reader->place.error;
    const JsonNode *pin = member(root, "syscall-definition-sha256");
    g_autofree char *definitions = NULL;
    g_autofree char *sha256 = NULL;

    mention_typos(reader, root);
    if (!take_text(reader, member(root, "pinentry"), &config->pinentry) ||
        !take_hash(reader, member(root, "password"), (size_t)2 * SIGNATURE_BYTES,
                   &config->password_hash) ||
        !take_text(reader, member(root, "syscall-definition"), &definitions) ||
        !take_hash(reader, pin, SHA256_DIGITS, &sha256) ||
        (sha256 && !definitions &&
         !reader_fail(reader, pin, "there is no \"syscall-definition\" to have this hash")) ||
        !read_string_length(reader, member(root, "max-string-length"), definitions != NULL) ||
        !read_default(reader, root) || !read_groups(reader, root))
        return reject(reader->place.path, "configuration", *error);
    if (!definitions)
        return true;

    const char *path = locate(config, reader, definitions);
    return weir_policy_load_call_definitions(reader->policy, path, sha256, error) ||
           reject(path, "system call definition", *error);
}

bool gravelbox_config_load(GravelboxConfig *config, const char *path, Trust *trust)
{
    g_autoptr(WeirError) error = NULL;
    g_autoptr(GBytes) bytes = trust_read_bytes(path, &error);
    g_autofree char *text = bytes ? json_file_text(path, "config", bytes, &error) : NULL;
    bool has_more = false;
    g_autoptr(JsonNode) root = text ? json_tree_parse_start(path, text, &has_more, &error) : NULL;
    if (!root)
        return reject(path, "configuration", error);

    config->policy = weir_policy_new();
    config->files = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(config->files, g_strdup(path));
    weir_policy_set_defaults(config->policy, false);
    weir_policy_allow_all(config->policy);

    g_autofree char *name = weir_printable(path);
    g_autofree char *base = g_path_get_dirname(path);
    Reader reader = {
        {.path = path, .text = text, .error = &error}, name, base, .policy = config->policy};
    if (!verify(config, &reader, root, bytes, trust) || !read_settings(config, &reader, root))
        return false;
    if (has_more)
        cli_say("%s: ignoring the text after the object's closing brace", name);
    return true;
}
