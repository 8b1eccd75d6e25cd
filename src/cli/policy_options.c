#include "cli/policy_options.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "cli/job_options.h"
#include "cli/trust.h"
#include "policy/canonical.h"
#include "policy/file.h"
#include "policy/quantity.h"
#include "report/error.h"

struct PolicyOptions {
    GStrv readable;
    GStrv writable;
    GStrv denied;
    GStrv connect;
    GStrv listen;
    GStrv asked;
    GStrv ask_connect;
    GStrv ask_listen;
    GStrv secrets;
    char *after_network;
    GStrv files;
    GStrv dropped;
    GStrv kept;
    char *timeout;
    char *memory;
    char *processes;
    gboolean allow_all;
    gboolean no_defaults;
    char *pinentry;
    char *key_descriptor;
    gboolean require_signature;
    GOptionEntry *entries;

    Trust trust;
    /* Of the first file, whose rules on calls come first. */
    GBytes *first_bytes;
    char *first_signature;
    char *found_pinentry;
};

PolicyOptions *policy_options_new(void)
{
    PolicyOptions *options = g_new0(PolicyOptions, 1);
    const GOptionEntry entries[] = {
        {"read", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->readable,
         "Allow reading, listing and executing, but not writing", "PATH"},
        {"write", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->writable,
         "Allow reading and writing", "PATH"},
        {"deny", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->denied,
         "Allow nothing, even inside an allowed folder", "PATH"},
        {"allow-all", 0, 0, G_OPTION_ARG_NONE, &options->allow_all,
         "Allow every path and the network, but for --deny", NULL},
        {"connect", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->connect,
         "Allow HOST:PORT (* for any), or a Unix socket", "ADDRESS"},
        {"listen", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->listen,
         "Allow listening on a port (0: the kernel's choice)", "PORT"},
        {"secret", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->secrets,
         "Allow reading, but close the network at the first read", "PATH"},
        {"secret-after-network", 0, 0, G_OPTION_ARG_FILENAME, &options->after_network,
         "If the network was used first: close it, ask, or refuse", "WHAT"},
        {"ask", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->asked,
         "Ask before anything here is read or written", "PATH"},
        {"ask-connect", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->ask_connect,
         "As --connect, but ask first", "ADDRESS"},
        {"ask-listen", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->ask_listen,
         "As --listen, but ask first", "PORT"},
        {"pinentry", 0, 0, G_OPTION_ARG_FILENAME, &options->pinentry,
         "Ask through this program, and not on the terminal", "PROGRAM"},
        {"policy", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->files,
         "Add the rules of a policy file", "FILE"},
        {"require-signature", 0, 0, G_OPTION_ARG_NONE, &options->require_signature,
         "Refuse a policy file that is not signed", NULL},
        {"key-fd", 0, 0, G_OPTION_ARG_FILENAME, &options->key_descriptor,
         "Read the signing key from this descriptor", "N"},
        {"no-defaults", 0, 0, G_OPTION_ARG_NONE, &options->no_defaults,
         "Start from no rights at all", NULL},
        job_options_timeout(&options->timeout),
        {"memory", 0, 0, G_OPTION_ARG_FILENAME, &options->memory,
         "Kill the tree above this much memory, such as 1.5G", "SIZE"},
        {"processes", 0, 0, G_OPTION_ARG_FILENAME, &options->processes,
         "Kill the tree above this many processes at once", "N"},
        {"drop-env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->dropped,
         "Remove variables from the environment", "PATTERN"},
        {"keep-env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->kept,
         "Keep only these, PATH, HOME, TERM and the locale", "PATTERN"},
        G_OPTION_ENTRY_NULL,
    };

    options->entries = g_memdup2(entries, sizeof entries);
    return options;
}

void policy_options_free(PolicyOptions *options)
{
    for (const GOptionEntry *entry = options->entries; entry->long_name; entry++) {
        if (entry->arg == G_OPTION_ARG_FILENAME_ARRAY)
            g_strfreev(*(GStrv *)entry->arg_data);
        else if (entry->arg == G_OPTION_ARG_FILENAME)
            g_free(*(char **)entry->arg_data);
    }
    g_clear_pointer(&options->trust.key, secret_free);
    g_bytes_unref(options->first_bytes);
    g_free(options->first_signature);
    g_free(options->found_pinentry);
    g_free(options->entries);
    g_free(options);
}

const GOptionEntry *policy_options_table(PolicyOptions *options)
{
    return options->entries;
}

const char *const *policy_options_files(const PolicyOptions *options)
{
    static const char *const none[] = {NULL};

    return options->files ? (const char *const *)options->files : none;
}

void policy_options_add_file(PolicyOptions *options, const char *path)
{
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();

    g_strv_builder_addv(files, (const char **)policy_options_files(options));
    g_strv_builder_add(files, path);
    g_strfreev(options->files);
    options->files = g_strv_builder_end(files);
}

bool policy_options_confine(const PolicyOptions *options)
{
    return options->readable || options->writable || options->denied || options->connect ||
           options->listen || options->asked || options->ask_connect || options->ask_listen ||
           options->secrets || options->after_network || options->files || options->allow_all ||
           options->no_defaults;
}

bool policy_options_limit(const PolicyOptions *options)
{
    return options->memory || options->processes || options->dropped || options->kept;
}

/* Each of these would be a rule that does nothing. An unset shell variable gives the first. */
static bool check_value(const Usage *usage, const GOptionEntry *entry, const char *value)
{
    if (!*value)
        cli_misuse(usage, "the value of --%s is empty", entry->long_name);
    else if (g_str_equal(entry->arg_description, "PATH") && policy_is_pattern(value))
        cli_misuse(usage, "--%s '%s': " NO_PATTERNS, entry->long_name, value);
    else if (g_str_equal(entry->arg_description, "PATH") && g_str_has_prefix(value, "~/"))
        cli_misuse(usage, "--%s '%s': the shell did not replace ~; write $HOME, or ./~",
                   entry->long_name, value);
    else if (g_str_equal(entry->arg_description, "PATTERN") && !policy_is_variable_pattern(value))
        cli_misuse(usage, "--%s takes " VARIABLE_FORM ", not '%s'", entry->long_name, value);
    else
        return true;
    return false;
}

static bool check_values(const PolicyOptions *options, const Usage *usage)
{
    for (const GOptionEntry *entry = options->entries; entry->long_name; entry++) {
        char **value = entry->arg == G_OPTION_ARG_FILENAME_ARRAY ? *(GStrv *)entry->arg_data : NULL;
        for (; value && *value; value++) {
            if (!check_value(usage, entry, *value))
                return false;
        }
    }
    return true;
}

static void add_each(WeirPolicy *policy, void (*add)(WeirPolicy *, const char *), char **values)
{
    for (; values && *values; values++)
        add(policy, *values);
}

static bool try_each(WeirPolicy *policy, bool (*add)(WeirPolicy *, const char *, WeirError **),
                     char **values, const char *lead)
{
    g_autoptr(WeirError) error = NULL;

    for (; values && *values; values++) {
        if (!add(policy, *values, &error)) {
            cli_say("%s%s", lead, error->message);
            return false;
        }
    }
    return true;
}

static bool set_limits(const PolicyOptions *options, const Usage *usage, WeirPolicy *policy)
{
    if (options->memory && !quantity_parse_size(options->memory, &policy->memory))
        cli_misuse(usage, "--memory takes " SIZE_FORM ", not '%s'", options->memory);
    else if (options->processes && !quantity_parse_count(options->processes, &policy->processes))
        cli_misuse(usage, "--processes takes " COUNT_FORM ", not '%s'", options->processes);
    else
        return job_options_seconds(usage, "--timeout", options->timeout, &policy->timeout);
    return false;
}

/* After the last rule. */
static bool set_after_network(const PolicyOptions *options, const Usage *usage, WeirPolicy *policy)
{
    const char *given = options->after_network;
    WeirAfterNetwork choice = 0;

    if (!given)
        return true;
    while (after_network_names[choice] && g_ascii_strcasecmp(given, after_network_names[choice]))
        choice++;
    if (!after_network_names[choice]) {
        cli_misuse(usage, "--secret-after-network takes close, ask or refuse, not '%s'", given);
    } else if (!policy_has_secrets(policy)) {
        cli_misuse(usage, "--secret-after-network needs a --secret");
    } else {
        weir_policy_set_secret_after_network(policy, choice);
        return true;
    }
    return false;
}

static bool set_trust(PolicyOptions *options, const Usage *usage)
{
    const char *given = options->key_descriptor;
    uint32_t number = 0;

    options->trust.required = options->require_signature;
    options->trust.pinentry = options->pinentry;
    options->trust.key_descriptor = -1;
    if (options->pinentry && !*options->pinentry) {
        cli_misuse(usage, "the value of --pinentry is empty");
    } else if (options->require_signature && !options->files) {
        cli_misuse(usage, "--require-signature needs a --policy file");
    } else if (given &&
               (!quantity_parse_count(given, &number) || fcntl((int)number, F_GETFD) < 0)) {
        cli_misuse(usage, "--key-fd takes the number of an open descriptor, not '%s'", given);
    } else {
        options->trust.key_descriptor = given ? (int)number : -1;
        /* Even if no file turns out to need the key, the command must not get it. */
        if (number > STDERR_FILENO)
            fcntl((int)number, F_SETFD, FD_CLOEXEC);
        return true;
    }
    return false;
}

static bool load_files(PolicyOptions *options, WeirPolicy *policy)
{
    for (char **path = options->files; path && *path; path++) {
        g_autoptr(WeirError) error = NULL;
        g_autofree char *signature = NULL;
        g_autoptr(GBytes) bytes = trust_read(&options->trust, *path, &signature);
        if (!bytes)
            return false;
        if (!policy_load_bytes(policy, *path, bytes, &error)) {
            cli_fail(error);
            return false;
        }
        if (path == options->files) {
            options->first_bytes = g_steal_pointer(&bytes);
            options->first_signature = g_steal_pointer(&signature);
        }
    }
    return true;
}

/* A slip in the name would leave the real secret readable, and the network open. */
static void mention_absent_secrets(const WeirPolicy *policy)
{
    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        if (rule->kind == RULE_SECRET && access(rule->path, F_OK) < 0 &&
            (errno == ENOENT || errno == ENOTDIR))
            cli_say("%s does not exist; it guards only what is put there later", rule->origin);
    }
}

WeirPolicy *policy_options_build(PolicyOptions *options, const Usage *usage)
{
    g_autoptr(WeirPolicy) policy = weir_policy_new();

    if (!check_values(options, usage) || !set_trust(options, usage) ||
        !load_files(options, policy) ||
        !try_each(policy, weir_policy_ask_connect, options->ask_connect, "--ask-connect ") ||
        !try_each(policy, weir_policy_ask_listen, options->ask_listen, "--ask-listen ") ||
        !try_each(policy, weir_policy_allow_connect, options->connect, "--connect ") ||
        !try_each(policy, weir_policy_allow_listen, options->listen, "--listen ") ||
        !set_limits(options, usage, policy))
        return NULL;

    add_each(policy, weir_policy_allow_reading, options->readable);
    add_each(policy, weir_policy_allow_writing, options->writable);
    add_each(policy, weir_policy_deny, options->denied);
    add_each(policy, weir_policy_ask, options->asked);
    add_each(policy, weir_policy_secret, options->secrets);
    add_each(policy, weir_policy_drop_variable, options->dropped);
    add_each(policy, weir_policy_keep_variable, options->kept);
    if (options->allow_all)
        weir_policy_allow_all(policy);
    if (options->no_defaults)
        weir_policy_set_defaults(policy, false);
    if (!set_after_network(options, usage, policy))
        return NULL;
    mention_absent_secrets(policy);
    return g_steal_pointer(&policy);
}

/* "--write . --ask ~" in the home folder would otherwise seem to guard it. */
static void mention_idle_asks(const WeirPolicy *policy)
{
    g_autoptr(GHashTable) asks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (guint i = 0; i < policy->rules->len; i++) {
        Rule *rule = policy->rules->pdata[i];
        if (rule->kind == RULE_ASK)
            g_hash_table_insert(asks, canonical_path(rule->path, NULL), rule);
    }
    for (guint i = 0; i < policy->rules->len && g_hash_table_size(asks) > 0; i++) {
        const Rule *rule = policy->rules->pdata[i];
        g_autofree char *path = rule->kind == RULE_SCOPE ? canonical_path(rule->path, NULL) : NULL;
        const Rule *ask = path ? g_hash_table_lookup(asks, path) : NULL;
        if (ask && !(ask->grant & ~rule->grant))
            cli_say("%s asks nothing, since %s allows the same path", ask->origin, rule->origin);
    }
}

bool policy_options_asking(PolicyOptions *options, WeirPolicy *policy, Asking *asking)
{
    const char *pinentry = options->pinentry ? options->pinentry : policy->given.pinentry;

    mention_idle_asks(policy);
    if (pinentry)
        options->found_pinentry = asker_pin_program(pinentry, policy);
    if (policy->given.password && !options->trust.key && !trust_get_key(&options->trust))
        return false;
    *asking = (Asking){
        .pinentry = options->found_pinentry,
        .password_hash = policy->given.password,
        .key = options->trust.key,
        .policy_file = *policy_options_files(options),
        .signature = options->first_signature,
        .policy_bytes = options->first_bytes,
    };
    return true;
}
