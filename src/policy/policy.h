/* A policy as it was given: its rules, each with where it came from. rights.h applies them. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

/* Opening what exists for writing, and no more: for devices, and files that are standard streams.
 * WEIR_RIGHT_WRITE includes it. */
enum { RIGHT_WRITE_CONTENT = 1 << 16 };

typedef enum {
    RULE_SCOPE,      /* the path and all below it */
    RULE_PATH,       /* that name alone */
    RULE_READ_ONLY,  /* a scope whose keep spares the defaults, so /dev/null survives --read / */
    RULE_DEFAULT,    /* a scope among the defaults, which any keep or deny above it overrides */
    RULE_PROTECTION, /* a scope of weir's own, which no flag lifts */
    RULE_ASK,        /* a scope in which the rights of grant are the user's to give */
    RULE_SECRET,     /* a scope in which reading closes the network */
} RuleKind;

/* The rights become ((inherited & keep) | grant) & ~deny. */
typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding): in reading order */
    RuleKind kind;
    char *path; /* absolute, as spelled */
    unsigned keep;
    unsigned grant;
    unsigned deny;
    char *origin; /* printable: "--deny .env" or 'policy.json:3: deny ".env"' */
} Rule;

typedef struct {
    WeirCallAction action;
    int number; /* the errno of a denial; never 0 */
    char *pattern;
    char *origin; /* printable */
} CallRule;

struct WeirPolicy {
    GPtrArray *rules;   /* of Rule */
    GPtrArray *connect; /* of strings that address_parse takes */
    GPtrArray *listen;
    GPtrArray *dropped_variables;
    GPtrArray *kept_variables;
    GPtrArray *ask_connect;
    GPtrArray *ask_listen;
    GPtrArray *call_rules;  /* of CallRule */
    CallRule call_default;  /* without a pattern or an origin */
    char *call_definitions; /* the text of a definition file that has been checked, or empty */
    uint32_t call_string_length;
    gboolean use_defaults;
    gboolean open_network; /* any socket, address and port */
    WeirAfterNetwork after_network;
    double timeout;
    uint64_t memory;
    uint32_t processes;
    /* Where a file gave an entry of connect or listen, by that entry's pointer. Not encoded. */
    GHashTable *address_origins;
    /* What a file said that the supervisor has no use for. Each may be NULL. Not encoded. */
    struct {
        char *password; /* its hash */
        char *pinentry;
        char *definitions; /* the path */
        char *definitions_sha256;
    } given;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WeirPolicy, weir_policy_free)

/* What a flag means, without a path or an origin. */
extern const Rule rule_of_read, rule_of_write, rule_of_deny, rule_of_ask, rule_of_secret;

/* By WeirAfterNetwork. Ends with NULL. */
extern const char *const after_network_names[];

bool policy_has_secrets(const WeirPolicy *policy);

/* Copies the rule, with this path (made absolute) and origin. */
void policy_add_rule(WeirPolicy *policy, Rule rule, const char *path, const char *origin);

/* "--read 'a b'", printable and ready for a shell. */
char *policy_spell_flag(const char *flag, const char *value);

/* Mistakes that would make a rule do nothing, silently. */
#define NO_PATTERNS                                                                                \
    "a path is not a pattern, and no file has this name; name each file, or a folder"
#define VARIABLE_FORM "one variable's name, such as TOKEN or AWS_*"
bool policy_is_pattern(const char *path);
bool policy_is_variable_pattern(const char *text);

/* Moves in all that other says. Of two limits, the tighter holds, and of two other choices the
 * stricter. */
void policy_absorb(WeirPolicy *policy, WeirPolicy *other);

/* The environment that the policy lets the command have. */
char **policy_filter_environment(const WeirPolicy *policy, char **environment);

/* For the way to the supervisor. */
GVariant *policy_encode(const WeirPolicy *policy);
WeirPolicy *policy_decode(GVariant *encoded);
