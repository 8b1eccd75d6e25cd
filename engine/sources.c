/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The options that name sources, and the two that are there from the start: arguments and
 * variables.
 */
#include "sources.h"

#include "bequests.h"
#include "hooks.h"
#include "mappings.h"
#include "options.h"
#include "patterns.h"
#include "streams.h"
#include "trace.h"

typedef enum { BY_FILE, BY_GLOB, BY_PREFIX, BY_SUFFIX, BY_STDIN, BY_VARIABLE } Method;

typedef struct {
    Method method;
    const HChar *text;
    Span span;
    bool is_filter; /* its span comes from taintgrind's flags */
    /* What the text named when the run began. For a variable, birth is a hash of its value. */
    FileId id;
    ULong birth;
} Rule;

static XArray *rules;
static Bool network;
static Bool arguments;

static struct {
    Bool all;
    Bool standard_input;
    ULong start;
    ULong length;
} taintgrind = {.length = 0x800000};

/* What --taint-all leaves clean, since the program itself is loaded from there. */
static const HChar *const system_folders[] = {
    "/bin/",       "/etc/",         "/lib/",           "/lib32/",
    "/lib64/",     "/usr/bin/",     "/usr/lib/",       "/usr/lib32/",
    "/usr/lib64/", "/usr/libexec/", "/usr/local/bin/", "/usr/local/lib/",
};

static Word rule_count(void)
{
    return rules ? VG_(sizeXA)(rules) : 0;
}

static void add_rule(Rule rule)
{
    if (!rules)
        rules = VG_(newXA)(VG_(malloc), "weir.rules", VG_(free), sizeof rule);
    VG_(addToXA)(rules, &rule);
}

static Span span_of(ULong start, ULong length)
{
    return (Span){start, start + MIN(length, NO_END - start)};
}

/* A decimal number and the colon after it. */
static ULong take_field(const HChar *argument, const HChar **text)
{
    HChar *end;
    ULong value = VG_(strtoull10)(*text, &end);

    if (end == *text || *end != ':')
        VG_(fmsg_bad_option)(argument, "Expected a decimal number and a colon at '%s'.\n", *text);
    *text = end + 1;
    return value;
}

static void add_file(const HChar *argument, const HChar *value, Method method)
{
    ULong start = take_field(argument, &value);
    ULong length = take_field(argument, &value);

    add_rule((Rule){.method = method, .text = value, .span = span_of(start, length ?: NO_END)});
}

/* What the first image learned about a rule; see pin. */
static void take_pin(const HChar *argument, const HChar *value)
{
    ULong index = take_field(argument, &value);

    if (index >= (ULong)rule_count())
        VG_(fmsg_bad_option)(argument, "There is no such source.\n");
    Rule *rule = VG_(indexXA)(rules, index);
    rule->id.device = take_field(argument, &value);
    rule->id.inode = take_field(argument, &value);
    rule->birth = take_field(argument, &value);
}

static bool weir_option(const HChar *argument)
{
    const HChar *value;
    Bool wanted;

    if (VG_STR_CLO(argument, "--weir-file", value)) {
        add_file(argument, value, BY_FILE);
    } else if (VG_STR_CLO(argument, "--weir-glob", value)) {
        add_file(argument, value, BY_GLOB);
    } else if (VG_STR_CLO(argument, "--weir-env", value)) {
        add_rule((Rule){.method = BY_VARIABLE, .text = value});
    } else if (VG_STR_CLO(argument, "--weir-pin", value)) {
        take_pin(argument, value);
    } else if (VG_BOOL_CLO(argument, "--weir-stdin", wanted)) {
        if (wanted)
            add_rule((Rule){.method = BY_STDIN, .span = {0, NO_END}});
    } else {
        return VG_BOOL_CLO(argument, "--weir-network", network) ||
               VG_BOOL_CLO(argument, "--weir-argv", arguments);
    }
    return true;
}

static void add_filter(const HChar *argument, const HChar *filter)
{
    if (!*filter)
        return;
    if (*filter == '~' && VG_(getenv)("HOME")) {
        const HChar *home = VG_(getenv)("HOME");
        HChar *path = VG_(malloc)("weir.filter", VG_(strlen)(home) + VG_(strlen)(filter));

        VG_(sprintf)(path, "%s%s", home, filter + 1);
        filter = path;
    }
    if (VG_STREQ(filter, "*")) {
        taintgrind.all = True;
    } else if (*filter == '*') {
        add_rule((Rule){.method = BY_SUFFIX, .text = filter + 1, .is_filter = true});
    } else if (*filter == '/') {
        add_rule((Rule){.method = BY_PREFIX, .text = filter, .is_filter = true});
    } else {
        VG_(printf)("*** %s: give an absolute path, or one that starts with ~ or *\n", argument);
        VG_(exit)(1);
    }
    trace_wait_for_taint();
}

static ULong hexadecimal(const HChar *argument, const HChar *text)
{
    const HChar *digits = text + (text[0] == '0' && VG_(tolower)(text[1]) == 'x' ? 2 : 0);
    SizeT count = VG_(strspn)(digits, "0123456789abcdefABCDEF");

    if (!count || count > 16 || digits[count])
        VG_(fmsg_bad_option)(argument, "Expected a hexadecimal number of up to 16 digits.\n");
    return VG_(strtoull16)(digits, NULL);
}

static bool taintgrind_option(const HChar *argument)
{
    const HChar *value;

    if (VG_STR_CLO(argument, "--file-filter", value))
        add_filter(argument, value);
    else if (VG_STR_CLO(argument, "--taint-start", value))
        taintgrind.start = hexadecimal(argument, value);
    else if (VG_STR_CLO(argument, "--taint-len", value))
        taintgrind.length = hexadecimal(argument, value);
    else
        return VG_BOOL_CLO(argument, "--taint-all", taintgrind.all) ||
               VG_BOOL_CLO(argument, "--taint-stdin", taintgrind.standard_input) ||
               VG_BOOL_CLO(argument, "--taint-network", network);
    return true;
}

bool sources_option(const HChar *argument)
{
    return weir_option(argument) || taintgrind_option(argument);
}

/* Notes what a rule names now, and tells later images: by then it may have been renamed or
 * replaced. */
static void pin(Rule *rule, Word index)
{
    FileStatus status = {0};
    HChar option[128];

    if (rule->method == BY_VARIABLE && VG_(getenv)(rule->text))
        rule->birth = hash_text(VG_(getenv)(rule->text));
    else if (rule->method == BY_STDIN && status_of_fd(0, &status))
        rule->birth = birth_of_fd(0);
    else if ((rule->method == BY_FILE || rule->method == BY_PREFIX) &&
             status_of_path(rule->text, &status))
        rule->birth = birth_of_path(rule->text);
    else
        return;
    rule->id = status.id;
    if (rule->is_filter)
        return;
    VG_(sprintf)
    (option, "--weir-pin=%ld:%llu:%llu:%llu:", index, rule->id.device, rule->id.inode, rule->birth);
    process_pass_option(VG_(strdup)("weir.pin", option));
}

void sources_start(void)
{
    network |= taintgrind.all;
    if (taintgrind.all || taintgrind.standard_input)
        add_rule((Rule){.method = BY_STDIN, .is_filter = true});

    for (Word i = 0; i < rule_count(); i++) {
        Rule *rule = VG_(indexXA)(rules, i);

        if (rule->is_filter)
            rule->span =
                taintgrind.all ? (Span){0, NO_END} : span_of(taintgrind.start, taintgrind.length);
        if (process_is_first_image || rule->is_filter)
            pin(rule, i);
    }
    streams_start();
}

static void taint_string(const HChar *source, const HChar *text)
{
    Span bytes = {0, VG_(strlen)(text)};

    input_taint(input_named(source), bytes, bytes, (Addr)text);
}

static void taint_arguments(void)
{
    /* Count from the end: a script's interpreter puts words of its own in front. */
    Word count = VG_(sizeXA)(VG_(args_for_client));
    HChar **words = VG_(client_envp) - 1 - count;
    HChar source[32];

    for (Word i = 0; i < count; i++) {
        VG_(sprintf)(source, "argv[%ld]", i + 1);
        taint_string(source, words[i]);
    }
}

/* A variable that is handed down unchanged is still the command's own. */
static void taint_variable(const Rule *rule)
{
    const HChar *value = VG_(getenv)(rule->text);

    if (!value || hash_text(value) != rule->birth)
        return;
    HChar *source = VG_(malloc)("weir.variable", sizeof "env:" + VG_(strlen)(rule->text));
    VG_(sprintf)(source, "env:%s", rule->text);
    taint_string(source, value);
    VG_(free)(source);
}

void sources_first_instruction(ThreadId thread)
{
    if (arguments && process_is_first_image)
        taint_arguments();
    for (Word i = 0; i < rule_count(); i++) {
        const Rule *rule = VG_(indexXA)(rules, i);

        if (rule->method == BY_VARIABLE)
            taint_variable(rule);
    }
    if (!process_is_first_image)
        bequests_take(thread);
}

void sources_forked(void)
{
    inputs_forked();
    conduits_forked();
    streams_start();
    mappings_forked();
}

static bool starts_with(const HChar *text, const HChar *start)
{
    return !VG_(strncmp)(text, start, VG_(strlen)(start));
}

static bool ends_with(const HChar *text, const HChar *end)
{
    SizeT length = VG_(strlen)(text);

    return length >= VG_(strlen)(end) && !VG_(strcmp)(text + length - VG_(strlen)(end), end);
}

static bool is_pinned_file(const Rule *rule, const Descriptor *descriptor)
{
    return rule->id.inode && same_file(rule->id, descriptor->id) &&
           rule->birth == birth_of_fd(descriptor->fd);
}

static bool rule_matches(const Rule *rule, Descriptor *descriptor)
{
    if (is_pinned_file(rule, descriptor))
        return true;
    if (rule->method == BY_STDIN)
        return rule->is_filter && descriptor->fd == 0;
    if (rule->method == BY_VARIABLE || is_socket(descriptor))
        return false;

    const HChar *path = descriptor_path(descriptor);
    switch (rule->method) {
    case BY_GLOB:
        return glob_matches(rule->text, path);
    case BY_PREFIX:
        return starts_with(path, rule->text);
    case BY_SUFFIX:
        return *path == '/' && ends_with(path, rule->text);
    default:
        return !VG_(strcmp)(path, rule->text);
    }
}

static bool is_data_file(Descriptor *descriptor)
{
    const HChar *path = descriptor_path(descriptor);

    for (UInt i = 0; i < COUNT_OF(system_folders); i++) {
        if (starts_with(path, system_folders[i]))
            return false;
    }
    return *path == '/' && !VG_(strstr)(path, "/vgpreload_core-");
}

/* Keeps the spans ascending and apart. */
static void add_span(Descriptor *descriptor, Span added)
{
    Word i = 0;

    if (added.start == added.end)
        return;
    if (!descriptor->spans)
        descriptor->spans = VG_(newXA)(VG_(malloc), "weir.spans", VG_(free), sizeof added);
    while (i < VG_(sizeXA)(descriptor->spans)) {
        const Span *span = VG_(indexXA)(descriptor->spans, i);

        if (span->start > added.end)
            break;
        if (span->end < added.start) {
            i++;
            continue;
        }
        added = (Span){MIN(added.start, span->start), MAX(added.end, span->end)};
        VG_(removeIndexXA)(descriptor->spans, i);
    }
    VG_(insertIndexXA)(descriptor->spans, i, &added);
}

void sources_select(Descriptor *descriptor)
{
    const HChar *name = NULL;
    bool is_stdin = false;

    for (Word i = 0; i < rule_count(); i++) {
        const Rule *rule = VG_(indexXA)(rules, i);

        if (!rule_matches(rule, descriptor))
            continue;
        add_span(descriptor, rule->span);
        if (rule->method == BY_STDIN)
            is_stdin = true;
        else if (!name)
            name = rule->method == BY_FILE ? rule->text : descriptor_path(descriptor);
    }
    if (!name && is_stdin)
        name = "stdin";
    if (!name && taintgrind.all && is_data_file(descriptor)) {
        name = descriptor_path(descriptor);
        add_span(descriptor, (Span){0, NO_END});
    }
    if (name)
        descriptor->input = input_named(name);
    else if (network && is_socket(descriptor) && !descriptor->talks_to_kernel)
        add_span(descriptor, (Span){0, NO_END});
}
