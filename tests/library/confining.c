/* Policies made through the library: masks, single paths, separate rights, modes and limits. */
#include <stdio.h>
#include <string.h>

#include "host.h"

static const unsigned keep_all = ~0U;
static const unsigned reported = WEIR_RIGHTS_ALL | WEIR_RIGHT_REPORT;

/* Prints y or n for each command that follows "try". */
#define TRYING "try() { if (eval \"$1\") >/dev/null 2>&1; then printf y; else printf n; fi; }; "

static void prepare(const char *script)
{
    check_output(shell(script), "");
}

static WeirSpec *confined(const char *script, const WeirPolicy *policy, WeirMode mode)
{
    WeirSpec *spec = shell(script);
    weir_spec_set_policy(spec, policy, mode);
    return spec;
}

/* Takes the policy over. */
static void check_enforced(WeirPolicy *policy, const char *script, const char *expected)
{
    check_output(confined(script, policy, WEIR_MODE_ENFORCE), expected);
    check_output(confined(script, policy, WEIR_MODE_QUIET), expected);
    weir_policy_free(policy);
}

static WeirPolicy *writable_directory(void)
{
    WeirPolicy *policy = weir_policy_new();
    weir_policy_allow_writing(policy, ".");
    return policy;
}

/* The rules of a BuildXL manifest, whose masks list the rights to keep. */
static WeirPolicy *manifest(bool backwards)
{
    const struct {
        void (*add)(WeirPolicy *, const char *, unsigned, unsigned);
        const char *path;
        unsigned keep;
        unsigned grant;
    } rules[] = {
        {weir_policy_add_scope, "/", keep_all, WEIR_RIGHTS_ALL},
        {weir_policy_add_scope, "p", keep_all, WEIR_RIGHT_REPORT},
        {weir_policy_add_scope, "p/src", ~WEIR_RIGHT_WRITE, 0},
        {weir_policy_add_path, "p/src/gen.h", keep_all, WEIR_RIGHT_WRITE},
        {weir_policy_add_scope, "p/secret", 0, 0},
        {weir_policy_add_scope, "p/secret/pub", keep_all,
         WEIR_RIGHT_READ | WEIR_RIGHT_PROBE_EXISTING},
        {weir_policy_add_path, "p/d", 0, 0},
    };
    size_t count = sizeof rules / sizeof *rules;
    WeirPolicy *policy = weir_policy_new();

    weir_policy_set_defaults(policy, false);
    for (size_t i = 0; i < count; i++) {
        size_t at = backwards ? count - 1 - i : i;
        rules[at].add(policy, rules[at].path, rules[at].keep, rules[at].grant);
    }
    return policy;
}

SCENARIO(masks_give_the_same_rights_in_any_order)
{
    const struct {
        const char *path;
        unsigned rights;
    } expected[] = {
        {"/etc/x", WEIR_RIGHTS_ALL},
        {"px", WEIR_RIGHTS_ALL},
        {"p/a", reported},
        {"p/src/gen.h", reported},
        {"p/d/child", reported},
        {"p/src/a.c", reported & ~WEIR_RIGHT_WRITE},
        {"p/src/gen.h/x", reported & ~WEIR_RIGHT_WRITE},
        {"p/secret", 0},
        {"p/secret/k", 0},
        {"p/d", 0},
        {"p/secret/pub/f", WEIR_RIGHT_READ | WEIR_RIGHT_PROBE_EXISTING},
    };
    for (int backwards = 0; backwards < 2; backwards++) {
        WeirPolicy *policy = manifest(backwards);
        for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
            CHECK(weir_policy_rights(policy, expected[i].path) == expected[i].rights);
        weir_policy_free(policy);
    }
}

SCENARIO(masks_are_enforced)
{
    prepare("mkdir -p p/src p/secret/pub p/d; touch p/src/a.c p/secret/k p/secret/pub/f p/d/child");
    check_enforced(manifest(false),
                   TRYING "try ': >px'; try ': >p/a'; try ': >p/src/gen.h'; try ': >p/d/child';"
                          "try 'cat p/src/a.c'; try 'cat p/secret/pub/f';"
                          "try ': >p/src/a.c'; try 'cat p/secret/k'; try 'ls p/secret';"
                          "try 'ls p/d'; try ': >p/secret/pub/f';"
                          "try 'stat p/secret/pub/absent 2>&1 | grep denied'",
                   "yyyyyynnnnny");
}

SCENARIO(each_right_can_be_withheld_alone)
{
    static const char script[] =
        TRYING "try 'cat box/file'; try 'ls box'; try 'stat box/file';"
               "try 'stat box/absent 2>&1 | grep such'; try box/program; try ': >>box/file';"
               "try 'mkdir box/folder$$'; try 'ln -s file box/link$$'";
    const struct {
        unsigned withheld;
        const char *expected;
    } cases[] = {
        {0, "yyyyyyyy"},
        {WEIR_RIGHT_READ | WEIR_RIGHT_EXECUTE, "nyyynyyy"},
        {WEIR_RIGHT_LIST, "ynyyyyyy"},
        {WEIR_RIGHT_PROBE_ABSENT, "yyynyyyy"},
        {WEIR_RIGHT_EXECUTE, "yyyynyyy"},
        {WEIR_RIGHT_WRITE, "yyyyynyy"},
        {WEIR_RIGHT_MAKE_DIRECTORY, "yyyyyyny"},
        {WEIR_RIGHT_MAKE_LINK, "yyyyyyyn"},
    };
    prepare("mkdir box; touch box/file; cp /bin/true box/program");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        WeirPolicy *policy = writable_directory();
        weir_policy_add_scope(policy, "box", ~cases[i].withheld, 0);
        check_enforced(policy, script, cases[i].expected);
    }

    WeirPolicy *policy = writable_directory();
    weir_policy_add_scope(policy, "box", ~WEIR_RIGHT_PROBE_EXISTING, 0);
    check_enforced(policy, TRYING "try ': <box/file'; try 'stat box/file'", "yn");
}

SCENARIO(untracked_scope_reports_only_what_it_refuses)
{
    prepare("mkdir cache; touch cache/entry cache/key tracked");
    WeirPolicy *policy = writable_directory();
    weir_policy_add_scope(policy, "cache", ~WEIR_RIGHT_REPORT, 0);
    weir_policy_deny(policy, "cache/key");
    WeirRun *run = run_to_end(
        confined("cat cache/entry tracked; ! cat cache/key 2>&-", policy, WEIR_MODE_ENFORCE));
    weir_policy_free(policy);

    const WeirReport *report = weir_run_report(run);
    const WeirAccess *refused = find_access(report, WEIR_ACCESS_READ, "key");
    CHECK(exited_with(run, 0) && refused && !refused->allowed);
    CHECK(find_access(report, WEIR_ACCESS_READ, "tracked"));
    CHECK(!find_access(report, WEIR_ACCESS_READ, "entry"));
    weir_run_free(run);
}

static void count_refusals(const WeirEvent *event, void *count)
{
    if (event->kind != WEIR_EVENT_REFUSAL)
        return;
    CHECK(event->process->id == event->refusal->process);
    ++*(int *)count;
}

static void check_one_refusal(WeirMode mode, int status)
{
    int events = 0;
    WeirPolicy *policy = weir_policy_new();
    weir_policy_deny(policy, "secret");
    WeirSpec *spec = confined("cat secret secret 2>&-", policy, mode);
    weir_policy_free(policy);
    weir_spec_on_event(spec, count_refusals, &events);
    WeirRun *run = run_to_end(spec);

    const WeirRefusal *refused = weir_report_refusal(weir_run_report(run), 0);
    CHECK(exited_with(run, status) && outcome(run)->audited == (mode == WEIR_MODE_AUDIT));
    CHECK(events == 1 && weir_report_refusal_count(weir_run_report(run)) == 1);
    CHECK(strcmp(refused->action, "read") == 0 && is_named(refused->target, "secret"));
    CHECK(strcmp(refused->rule, "--deny secret") == 0 && refused->count == 2);
    weir_run_free(run);
}

SCENARIO(refusal_arrives_once_whether_enforced_or_audited)
{
    prepare(": >secret");
    check_one_refusal(WEIR_MODE_ENFORCE, 1);
    check_one_refusal(WEIR_MODE_AUDIT, 0);
}

SCENARIO(protection_outranks_every_grant)
{
    prepare("touch kept twin");
    WeirPolicy *policy = writable_directory();
    weir_policy_protect(policy, "kept");
    weir_policy_add_path(policy, "kept", keep_all, WEIR_RIGHTS_ALL);
    check_enforced(policy, TRYING "try 'cat kept'; try ': >twin'; try ': >kept'; try 'rm kept'",
                   "yynn");
}

SCENARIO(limits_of_a_policy_end_the_run)
{
    WeirPolicy *timed = weir_policy_new();
    WeirPolicy *counted = weir_policy_new();
    weir_policy_limit_time(timed, 0.1);
    weir_policy_limit_processes(counted, 2);
    WeirRun *slow = start(confined("sleep infinity", timed, WEIR_MODE_ENFORCE));
    WeirRun *crowded = start(confined("sleep infinity | cat", counted, WEIR_MODE_QUIET));
    weir_policy_free(timed);
    weir_policy_free(counted);

    CHECK(weir_report_outcome(finish(slow))->limit == WEIR_LIMIT_TIME);
    CHECK(weir_report_outcome(finish(crowded))->limit == WEIR_LIMIT_PROCESSES);
    weir_run_free(slow);
    weir_run_free(crowded);
}

SCENARIO(host_stays_unconfined)
{
    check_enforced(weir_policy_new(), TRYING "try ': >made'", "n");
    FILE *made = fopen("made", "wx");
    CHECK(made && fclose(made) == 0);
}

SCENARIO(mistakes_in_a_policy_are_errors)
{
    WeirError *error = NULL;
    WeirPolicy *policy = weir_policy_new();
    CHECK(weir_policy_allow_connect(policy, "127.0.0.1:80", &error) && !error);
    CHECK(!weir_policy_allow_connect(policy, "127.0.0.1:eighty", &error));
    CHECK(error->step == WEIR_STEP_DESCRIBE && strstr(error->message, "eighty"));
    weir_error_free(error);

    weir_policy_deny(policy, "");
    error = refusal(confined("echo ran", policy, WEIR_MODE_ENFORCE));
    CHECK(error->step == WEIR_STEP_DESCRIBE);
    weir_error_free(error);
    weir_policy_free(policy);
}

static void count_closures(const WeirEvent *event, void *count)
{
    *(int *)count += event->kind == WEIR_EVENT_CLOSED && is_named(event->process->path, "cat");
}

SCENARIO(the_first_read_of_a_secret_is_announced)
{
    WeirPolicy *policy = writable_directory();
    int closures = 0;

    prepare("mkdir vault; touch vault/first vault/second");
    weir_policy_secret(policy, "vault");
    weir_policy_set_secret_after_network(policy, WEIR_AFTER_NETWORK_REFUSE);

    WeirSpec *spec = confined("cat vault/first vault/second", policy, WEIR_MODE_QUIET);
    weir_spec_on_event(spec, count_closures, &closures);
    WeirRun *run = run_to_end(spec);
    const WeirClosure *closure = weir_report_closure(weir_run_report(run));
    CHECK(exited_with(run, 0) && closures == 1);
    CHECK(is_named(closure->path, "first") && !closure->cut[0]);
    weir_run_free(run);
    weir_policy_free(policy);
}
