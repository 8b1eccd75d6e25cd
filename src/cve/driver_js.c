/* ESLint with its security plugins, and njsscan. */
#include <string.h>
#include <unistd.h>

#include "cve/code.h"
#include "cve/sarif_reader.h"
#include "report/error.h"

enum { SCRIPT_FAMILIES = FAMILIES_ALL & ~(FAMILIES_MEMORY | FAMILY_DIVISION) };

static const char eslint_config[] =
    "{\"plugins\": [\"security\", \"security-node\"],\n"
    " \"extends\": [\"plugin:security/recommended\", \"plugin:security-node/recommended\"],\n"
    " \"parserOptions\": {\"ecmaVersion\": 12, \"sourceType\": \"module\",\n"
    "                   \"ecmaFeatures\": {\"globalReturn\": true, \"jsx\": true}}}\n";

/* The absolute path of something in the folder that an option names, or NULL. */
static char *below_option(const Tool *tool, const char *key, const char *name)
{
    const char *folder = get_text(tool->options, key);
    g_autofree char *path = folder ? g_build_filename(folder, name, NULL) : NULL;

    return path ? g_canonicalize_filename(path, NULL) : NULL;
}

static bool prepare_eslint(Tool *tool, WeirError **error)
{
    g_autofree char *path = below_option(tool, "eslintDir", "node_modules/eslint/package.json");
    if (!path)
        return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0,
                         "it has no options.eslintDir; run 'weir cve install eslint'");
    if (access(path, F_OK) != 0)
        return error_set(
            error, WEIR_STEP_READ, get_text(tool->options, "eslintDir"), 0,
            "eslint is not installed here; 'weir cve install eslint --dir DIR' puts it in DIR");

    tool->memo = document_read_found(path, NULL);
    const char *version = get_text(tool->memo, "version");
    return !version || g_ascii_strtod(version, NULL) < 9 ||
           error_set(error, WEIR_STEP_READ, path, 0,
                     "the security plugins need eslint 7 or 8, not %s; run 'weir cve install "
                     "eslint'",
                     shown(version));
}

static bool write_scratch(Job *job, const char *name, const char *text)
{
    g_autoptr(GString) content = g_string_new(text);
    g_autoptr(WeirError) error = NULL;

    return document_save_text(job_scratch(job, name), content, &error) ||
           job_fail(job, RUN_FRAMEWORK_ERROR, "%s", error->message);
}

/* In a folder, ESLint looks only at the extensions that it is given. Returns how many it added. */
static unsigned add_node_scripts(const Job *job, CommandLine *command)
{
    g_autoptr(GPtrArray) files = code_files(job->checkout, LANGUAGE_NO_SUFFIX);
    unsigned count = 0;

    FOR_EACH (const char, file, files) {
        g_autoptr(GMappedFile) mapped = code_map(job->checkout, file);
        size_t size = mapped ? MIN(g_mapped_file_get_length(mapped), 80) : 0;
        g_autofree char *start = size ? g_strndup(g_mapped_file_get_contents(mapped), size) : NULL;
        if (start && g_regex_match_simple("^#!.*node", start, G_REGEX_RAW, 0)) {
            command_add_format(command, "./%s", file);
            count++;
        }
    }
    return count;
}

static void take_eslint_file(Job *job, json_object *file)
{
    const char *path = get_text(file, "filePath");

    FOR_ITEMS (message, get(file, "messages")) {
        const char *rule = get_text(message, "ruleId");
        if (rule) {
            job_alert(job, job->checkout, rule, path, get_number(message, "line", 0), NULL);
        } else if (path && json_object_get_boolean(get(message, "fatal"))) {
            job_note(job, "%s: %s", path, json_object_get_string(get(message, "message")));
            job_unreadable(job, path);
        }
    }
}

static void analyse_with_eslint(Job *job)
{
    g_autofree char *folder = below_option(job->tool, "eslintDir", ".");
    g_autofree char *script = g_build_filename(folder, "node_modules/eslint/bin/eslint.js", NULL);
    const char *output = job_scratch(job, "output.json");
    /* The empty ignore file keeps the project's own from hiding anything. */
    g_autoptr(CommandLine) command =
        command_new(job->tool->program, script, "--no-inline-config", "--no-eslintrc", "--config",
                    job_scratch(job, "config.json"), "--resolve-plugins-relative-to", folder,
                    "--ignore-path", job_scratch(job, "ignore"), "--output-file", output,
                    "--format", "json", "--no-error-on-unmatched-pattern", "--ext", ".js", NULL);

    FOR_EACH (const Weakness, weakness, job->entry->sides[PRE].weaknesses) {
        const char *extension = code_extension(weakness->file);
        if (code_language(extension) == LANGUAGE_JAVASCRIPT && !g_str_equal(extension, "js"))
            command_add_format(command, "--ext=.%s", extension);
        if (!*extension && !add_node_scripts(job, command))
            job_fail(job, RUN_UNSUPPORTED, "no file without a suffix is a Node.js script");
    }
    command_add(command, ".", NULL);
    job->facts.version = g_intern_string(get_text(job->tool->memo, "version"));
    if (!write_scratch(job, "config.json", eslint_config) || !write_scratch(job, "ignore", "") ||
        !job_step(job, (Step){ARGV(command), .most_status = 1}))
        return;

    g_autoptr(json_object) files = job_read_json(job, output);
    if (files && !json_object_is_type(files, json_type_array))
        job_fail(job, RUN_CRASH, "eslint's output is not a list of files");
    FOR_ITEMS (file, files)
        take_eslint_file(job, file);
}

const Driver driver_eslint = {
    .name = "eslint",
    .purpose = "ESLint with its two security plugins, for JavaScript",
    .languages = LANGUAGE_JAVASCRIPT | LANGUAGE_NO_SUFFIX,
    .families = SCRIPT_FAMILIES,
    .program = "node",
    .install = "sudo apt install nodejs npm",
    .prepare = prepare_eslint,
    .analyse = analyse_with_eslint,
};

static bool prepare_njsscan(Tool *tool, WeirError **error)
{
    g_autofree char *path = below_option(tool, "njsscanDir", "bin/njsscan");

    return tool_find_program(tool, path ? path : "njsscan", error);
}

static void prepend_to_variable(Job *job, const char *name, const char *folder)
{
    const char *rest = g_getenv(name);
    g_autofree char *value = g_strjoin(":", folder, rest && *rest ? rest : NULL, NULL);

    job_set_variable(job, name, value);
}

static void analyse_with_njsscan(Job *job)
{
    g_autofree char *modules = below_option(job->tool, "njsscanDir", ".");
    g_autofree char *programs = below_option(job->tool, "njsscanDir", "bin");
    const char *output = job_scratch(job, "results.sarif");
    const char *argv[] = {job->tool->program,  "--sarif",     "--output", output,
                          "--missing-control", job->checkout, NULL};

    if (modules) {
        prepend_to_variable(job, "PYTHONPATH", modules);
        prepend_to_variable(job, "PATH", programs);
        job_set_variable(job, "HOME", job->scratch);
    }
    if (job_step(job, (Step){argv, .most_status = 1}))
        sarif_take_alerts(job, job_read_json(job, output), (SarifReading){.root = job->checkout});
}

const Driver driver_nodejsscan = {
    .name = "nodejsscan",
    .purpose = "njsscan, for JavaScript",
    .languages = LANGUAGE_JAVASCRIPT | LANGUAGE_TYPESCRIPT | LANGUAGE_WEB | LANGUAGE_NO_SUFFIX,
    .families = SCRIPT_FAMILIES,
    .install = "python3 -m pip install --target DIR njsscan\n"
               "weir cve install nodejsscan --dir DIR",
    .needs_semaphores = true,
    .prepare = prepare_njsscan,
    .analyse = analyse_with_njsscan,
};
