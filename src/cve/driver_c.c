/* Static analysers for C and C++. */
#include <stdlib.h>
#include <string.h>

#include "cve/code.h"
#include "cve/sarif_reader.h"

enum {
    MOST_HEADER_FOLDERS = 200,
    C_FAMILIES =
        FAMILIES_MEMORY | FAMILY_RESOURCES | FAMILY_ARITHMETIC | FAMILY_DIVISION | FAMILY_FORMAT,
};

/* For warnings that name no CWE. */
static const RuleFamily gcc_rules[] = {
    {"-Wstringop-*", FAMILY_BOUNDS},
    {"-Warray-bounds*", FAMILY_BOUNDS},
    {"-Wformat-overflow*", FAMILY_BOUNDS},
    {"-Wformat-security", FAMILY_FORMAT},
    {"-W*free*", FAMILY_LIFETIME},
    {"-Wreturn-local-addr", FAMILY_LIFETIME},
    {"-W*stale*", FAMILY_LIFETIME},
    {"-W*null*", FAMILY_NULL},
    {"-W*uninitialized*", FAMILY_UNINITIALISED},
    {"-Wdiv-by-zero", FAMILY_DIVISION},
    {"-W*overflow", FAMILY_ARITHMETIC},
    {"-W*shift*", FAMILY_ARITHMETIC},
    {0},
};

/* clang-tidy has the analyser's checkers too, under a prefix. The first match decides. */
static const RuleFamily clang_rules[] = {
    {"*insecureAPI.*temp", FAMILY_FILES},
    {"*insecureAPI.UncheckedReturn", FAMILY_FILES},
    {"*insecureAPI.vfork", FAMILY_FILES},
    {"*insecureAPI.rand", FAMILY_SECRETS},
    {"*insecureAPI.*", FAMILY_BOUNDS},
    {"*ArrayBound*", FAMILY_BOUNDS},
    {"*cstring.NullArg", FAMILY_NULL},
    {"*cstring.*", FAMILY_BOUNDS},
    {"*taint*", FAMILY_FORMAT | FAMILY_COMMAND | FAMILY_BOUNDS | FAMILY_RESOURCES},
    {"*MallocSizeof", FAMILY_BOUNDS},
    {"*unix.Malloc", FAMILY_LIFETIME | FAMILY_RESOURCES},
    {"*Leak*", FAMILY_RESOURCES},
    {"*NewDelete", FAMILY_LIFETIME},
    {"*Deallocator", FAMILY_LIFETIME},
    {"*StackAddressEscape", FAMILY_LIFETIME},
    {"*InnerPointer", FAMILY_LIFETIME},
    {"*core.N*", FAMILY_NULL},
    {"*CallAndMessage", FAMILY_NULL | FAMILY_UNINITIALISED},
    {"*DivideZero", FAMILY_DIVISION},
    {"*VLASize", FAMILY_BOUNDS | FAMILY_RESOURCES},
    {"*UndefinedBinaryOperatorResult", FAMILY_UNINITIALISED | FAMILY_BOUNDS | FAMILY_ARITHMETIC},
    {"*ninitialized*", FAMILY_UNINITIALISED | FAMILY_BOUNDS},
    {"*-format-security", FAMILY_FORMAT},
    {"*-array-bounds", FAMILY_BOUNDS},
    {"*-fortify-source", FAMILY_BOUNDS},
    {"bugprone-*sizeof*", FAMILY_BOUNDS},
    {"bugprone-*strlen*", FAMILY_BOUNDS},
    {"bugprone-not-null-terminated*", FAMILY_BOUNDS},
    {"bugprone-use-after-move", FAMILY_LIFETIME},
    {"bugprone-dangling*", FAMILY_LIFETIME},
    {"bugprone-infinite-loop", FAMILY_RESOURCES},
    {"bugprone-*widening*", FAMILY_ARITHMETIC},
    {"bugprone-narrowing*", FAMILY_ARITHMETIC},
    {"bugprone-signed-char*", FAMILY_ARITHMETIC},
    {"cert-err34-c", FAMILY_ARITHMETIC},
    {"cert-env33-c", FAMILY_COMMAND},
    {"cert-msc*", FAMILY_SECRETS},
    {0},
};

/* The project's header folders come after the system's, whose names they may reuse. */
static CommandLine *compiler_flags(Job *job)
{
    CommandLine *flags = command_new("-I.", NULL);
    g_autoptr(GPtrArray) headers = code_files(job->checkout, LANGUAGE_HEADER);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    json_object *given = job_option(job, "flags");

    if (given && !job_add_words(flags, given))
        job_fail(job, RUN_FRAMEWORK_ERROR, "the option 'flags' must be a list of strings");
    FOR_EACH (const char, header, headers) {
        g_autofree char *folder = g_strconcat("./", header, NULL);
        for (char *slash; (slash = strrchr(folder, '/')) > folder + 1;) {
            *slash = '\0';
            if (g_hash_table_size(seen) < MOST_HEADER_FOLDERS &&
                g_hash_table_add(seen, g_strdup(folder)))
                command_add(flags, "-idirafter", folder, NULL);
        }
    }
    return flags;
}

static void add_all(CommandLine *command, const CommandLine *more)
{
    FOR_EACH (const char, word, more)
        command_add(command, word, NULL);
}

/* A header's alert comes once for each file that includes it. */
static void drop_repeats(ToolRun *run)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) all = g_steal_pointer(&run->alerts);

    run->alerts = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const Alert, alert, all) {
        if (g_hash_table_add(seen, g_strdup_printf("%p %p %.0f", (const void *)alert->rule,
                                                   (const void *)alert->file, alert->line)))
            g_ptr_array_add(run->alerts, g_memdup2(alert, sizeof *alert));
    }
}

/* False if the file does not compile. */
typedef bool FileAnalysis(Job *job, const char *file, const CommandLine *flags);

static void analyse_each_file(Job *job, FileAnalysis *analyse)
{
    g_autoptr(GPtrArray) files = code_files(job->checkout, LANGUAGE_C | LANGUAGE_CXX);
    g_autoptr(CommandLine) flags = compiler_flags(job);
    unsigned compiled = 0;

    FOR_EACH (const char, file, files) {
        g_autofree char *path = g_strconcat("./", file, NULL);
        if (analyse(job, path, flags))
            compiled++;
        else if (job->run->status == RUN_SUCCESS && !job_unreadable(job, path))
            job_note(job, "the option 'flags' can give it include folders and definitions");
        if (job->run->status != RUN_SUCCESS)
            return;
    }
    if (!files->len)
        job_fail(job, RUN_UNSUPPORTED, "there is no C or C++ file to compile");
    else if (!compiled)
        job_fail(job, RUN_CRASH, "none of the %u files compiles", files->len);
    else if (compiled < files->len)
        job_note(job, "%u of %u files did not compile", files->len - compiled, files->len);
    drop_repeats(job->run);
}

/* "FILE:LINE:COLUMN: warning: TEXT [CWE-N] [RULE,ALIAS]" */
static void take_warnings(Job *job, const GString *text, const RuleFamily *table)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("^(.+?):(\\d+):(?:\\d+:)? warning: .*?(?:\\[CWE-(\\d+)\\] )?\\[([^] []+)\\]$",
                    G_REGEX_MULTILINE | G_REGEX_RAW, G_REGEX_MATCH_NEWLINE_LF, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(pattern, text->str, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_auto(GStrv) parts = g_match_info_fetch_all(match);
        g_auto(GStrv) names = g_strsplit(parts[4], ",", -1);
        unsigned families = 0;
        for (char **name = names; *name; name++)
            families |= family_of_rule(table, *name);
        if (job_wants(job, families, strtoul(parts[3], NULL, 10)))
            job_alert(job, job->checkout, names[0], parts[1], g_ascii_strtod(parts[2], NULL), NULL);
    }
}

/* Text is the one form that every version with an analyser has. */
static bool run_gcc(Job *job, const char *file, const CommandLine *flags)
{
    g_autoptr(GString) errors = g_string_new(NULL);
    g_autoptr(CommandLine) command =
        command_new(job->tool->program, "-fanalyzer", "-fdiagnostics-plain-output", NULL);

    if (job->wanted & FAMILY_FORMAT)
        command_add(command, "-Wformat", "-Wformat-security", NULL);
    add_all(command, flags);
    command_add(command, "-c", file, "-o", "/dev/null", NULL);
    if (!job_step(job, (Step){ARGV(command), .errors = errors, .most_status = 125}))
        return false;
    take_warnings(job, errors, gcc_rules);
    return job->exit_code == 0;
}

static void analyse_with_gcc(Job *job)
{
    job_set_variable(job, "LC_ALL", "C");
    if (job_ask_version(job))
        analyse_each_file(job, run_gcc);
}

const Driver driver_gcc = {
    .name = "gcc",
    .purpose = "GCC's -fanalyzer, for C",
    .languages = LANGUAGES_C,
    .families = C_FAMILIES,
    .program = "gcc",
    .install = "sudo apt install gcc",
    .analyse = analyse_with_gcc,
};

static bool run_clang(Job *job, const char *file, const CommandLine *flags)
{
    const char *output = job_scratch(job, "results.sarif");
    const char *given = as_text(job_option(job, "checkers"));
    bool follows_input = job->wanted & (FAMILY_FORMAT | FAMILY_COMMAND);
    g_autoptr(CommandLine) command =
        command_new(job->tool->program, "--analyze", "--analyzer-output", "sarif", "-Xclang", NULL);

    command_add_format(command, "-analyzer-checker=%s%s",
                       given ? given : "security,alpha.security.ArrayBoundV2",
                       !given && follows_input ? ",alpha.security.taint" : "");
    add_all(command, flags);
    command_add(command, "-o", output, file, NULL);
    remove(output);
    return job_step(job, (Step){ARGV(command), .most_status = 255}) && job->exit_code == 0 &&
           sarif_take_alerts(job, job_read_json(job, output),
                             (SarifReading){job->checkout, true, .rules = clang_rules});
}

static void analyse_with_clang(Job *job)
{
    analyse_each_file(job, run_clang);
}

const Driver driver_clang = {
    .name = "clang",
    .purpose = "the Clang static analyser, for C and C++",
    .languages = LANGUAGES_C,
    .families = C_FAMILIES | FAMILY_COMMAND | FAMILY_FILES | FAMILY_SECRETS,
    .program = "clang",
    .install = "sudo apt install clang",
    .analyse = analyse_with_clang,
};

/* --config keeps the project's own .clang-tidy out of it. */
static bool run_clang_tidy(Job *job, const char *file, const CommandLine *flags)
{
    const char *given = as_text(job_option(job, "checks"));
    g_autoptr(GString) output = g_string_new(NULL);
    g_autoptr(CommandLine) command =
        command_new(job->tool->program, "--quiet", "--config={}", "--header-filter=.*", NULL);

    command_add_format(command, "--checks=%s",
                       given ? given
                             : "-*,clang-analyzer-*,bugprone-*,cert-*,"
                               "clang-diagnostic-format-security");
    command_add(command, file, "--", NULL);
    add_all(command, flags);
    if (!job_step(job, (Step){ARGV(command), .output = output, .most_status = 125}))
        return false;
    g_string_append(job->output, output->str);
    take_warnings(job, output, clang_rules);
    return job->exit_code == 0;
}

static void analyse_with_clang_tidy(Job *job)
{
    if (job_ask_version(job))
        analyse_each_file(job, run_clang_tidy);
}

const Driver driver_clang_tidy = {
    .name = "clang-tidy",
    .purpose = "clang-tidy's analyser, bugprone and CERT checks, for C and C++",
    .languages = LANGUAGES_C,
    .families = C_FAMILIES | FAMILY_COMMAND | FAMILY_FILES | FAMILY_SECRETS,
    .program = "clang-tidy",
    .install = "sudo apt install clang-tidy",
    .analyse = analyse_with_clang_tidy,
};

/* Its lines. With file, of that alone and under only the first set of #ifdefs. */
static GStrv run_cppcheck(Job *job, const char *file)
{
    g_autoptr(GString) errors = g_string_new(NULL);
    g_autoptr(CommandLine) command =
        command_new(job->tool->program, "-q", "--enable=warning",
                    "--template={file}\\t{line}\\t{id}\\t{cwe}\\t{severity}\\t{message}", NULL);

    job_add_words(command, job_option(job, "flags"));
    if (file)
        command_add(command, "--max-configs=1", NULL);
    command_add_format(command, ".%s%s", file ? "/" : "", file ? file : "");
    job_step(job, (Step){ARGV(command), .errors = errors, .is_query = file != NULL});
    return g_strsplit(errors->str, "\n", -1);
}

static bool says_it_gave_up(const char *line)
{
    return g_regex_match_simple(
        "^[^\t]*\t\\d+\t(syntaxError|unknownMacro|internal(Ast)?Error|cppcheckError)\t", line,
        G_REGEX_RAW, 0);
}

/* Failing under some odd mix of #ifdefs is common, and leaves the rest analysed. */
static void check_analysable(Job *job, const char *file)
{
    g_auto(GStrv) lines = run_cppcheck(job, file);

    for (char **line = lines; *line && job->run->status == RUN_SUCCESS; line++) {
        if (says_it_gave_up(*line))
            job_unreadable(job, file);
    }
}

static void analyse_with_cppcheck(Job *job)
{
    enum { FILE_NAME, LINE, ID, CWE, SEVERITY, MESSAGE, FIELDS };
    g_auto(GStrv) lines = job_ask_version(job) ? run_cppcheck(job, NULL) : NULL;

    for (char **line = lines; lines && *line && job->run->status == RUN_SUCCESS; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "\t", FIELDS);
        if (g_strv_length(fields) < FIELDS)
            continue;
        if (!says_it_gave_up(*line)) {
            if (job_wants(job, 0, strtoul(fields[CWE], NULL, 10)))
                job_alert(job, job->checkout, fields[ID], fields[FILE_NAME],
                          g_ascii_strtod(fields[LINE], NULL), NULL);
        } else if (job_is_weak_file(job, fields[FILE_NAME])) {
            check_analysable(job, fields[FILE_NAME]);
        }
    }
}

const Driver driver_cppcheck = {
    .name = "cppcheck",
    .purpose = "Cppcheck, for C and C++",
    .languages = LANGUAGES_C,
    .families = C_FAMILIES,
    .program = "cppcheck",
    .install = "sudo apt install cppcheck",
    .analyse = analyse_with_cppcheck,
};

static void analyse_with_flawfinder(Job *job)
{
    g_autoptr(GString) output = g_string_new(NULL);
    g_autoptr(CommandLine) command = command_new(job->tool->program, "--sarif", NULL);

    job_add_words(command, job_option(job, "flags"));
    command_add(command, ".", NULL);
    if (job_step(job, (Step){ARGV(command), .output = output}))
        sarif_take_alerts(job, job_parse_json(job, output),
                          (SarifReading){job->checkout, .by_cwe = true});
    else
        g_string_append(job->output, output->str);
}

const Driver driver_flawfinder = {
    .name = "flawfinder",
    .purpose = "Flawfinder, for C and C++",
    .languages = LANGUAGES_C,
    .families = FAMILY_BOUNDS | FAMILY_ARITHMETIC | FAMILY_FORMAT | FAMILY_COMMAND | FAMILY_FILES |
                FAMILY_SECRETS,
    .program = "flawfinder",
    .install = "sudo apt install flawfinder",
    .analyse = analyse_with_flawfinder,
};
