#include "cve/code.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "policy/canonical.h"
#include "report/footprint.h"

const char *code_extension(const char *path)
{
    const char *dot = strrchr(path_last_name(path), '.');

    return dot ? dot + 1 : "";
}

const char *code_weak_extension(const Weakness *weakness)
{
    const char *implicit = weakness->implicit_extension;

    return implicit ? implicit + (*implicit == '.') : code_extension(weakness->file);
}

Language code_language(const char *extension)
{
    /* In the order of the enumeration's bits. */
    static const char *const lists[] = {" c ",
                                        " cc cpp cxx c++ ",
                                        " h hh hpp hxx inc ",
                                        " js jsx mjs cjs ",
                                        " ts tsx mts cts ",
                                        " html htm vue ejs hbs pug yaml yml ",
                                        "  "};
    char word[16];

    g_snprintf(word, sizeof word, " %s ", extension);
    for (size_t i = 0; i < G_N_ELEMENTS(lists) && !strchr(extension, ' '); i++) {
        if (strcasestr(lists[i], word))
            return 1U << i;
    }
    return LANGUAGE_OTHER;
}

unsigned code_languages(const Entry *entry)
{
    unsigned languages = 0;

    FOR_EACH (const Weakness, weakness, entry->sides[PRE].weaknesses)
        languages |= code_language(code_weak_extension(weakness));
    return languages;
}

static void add_files(GPtrArray *files, const char *checkout, const char *folder,
                      unsigned languages)
{
    g_autoptr(GPtrArray) paths = document_list_folder(folder, NULL);

    for (guint i = 0; paths && i < paths->len; i++) {
        const char *path = paths->pdata[i];
        struct stat status;
        if (g_str_equal(path_last_name(path), ".git") || lstat(path, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode))
            add_files(files, checkout, path, languages);
        else if (S_ISREG(status.st_mode) && code_language(code_extension(path)) & languages)
            g_ptr_array_add(files, g_strdup(path_relative(path, checkout)));
    }
}

GPtrArray *code_files(const char *checkout, unsigned languages)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(g_free);

    add_files(files, checkout, checkout, languages);
    return files;
}

char *code_locate(const char *checkout, const char *file)
{
    g_autofree char *named = g_build_filename(checkout, file, NULL);
    g_autofree char *top = realpath(checkout, NULL);
    g_autofree char *path = realpath(named, NULL);

    return top && path && canonical_is_within(path, top) &&
                   g_file_test(path, G_FILE_TEST_IS_REGULAR)
               ? g_steal_pointer(&path)
               : NULL;
}

GMappedFile *code_map(const char *checkout, const char *file)
{
    g_autofree char *path = code_locate(checkout, file);

    return path ? g_mapped_file_new(path, false, NULL) : NULL;
}

static size_t count_lines(const char *checkout, const char *file)
{
    g_autofree char *path = g_build_filename(checkout, file, NULL);
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(path, false, NULL);
    size_t size = mapped ? g_mapped_file_get_length(mapped) : 0;
    const char *text = size ? g_mapped_file_get_contents(mapped) : "";
    size_t count = size && text[size - 1] != '\n';

    for (const char *at = text; (at = memchr(at, '\n', text + size - at)); at++)
        count++;
    return count;
}

double code_count_lines(const Entry *entry)
{
    static const unsigned scripts = LANGUAGE_JAVASCRIPT | LANGUAGE_TYPESCRIPT;
    const Side *side = &entry->sides[PRE];
    unsigned weak = code_languages(entry);
    unsigned kin = (weak & LANGUAGES_C ? LANGUAGES_C : 0) |
                   (weak & (scripts | LANGUAGE_NO_SUFFIX) ? scripts : 0);
    g_autoptr(GPtrArray) files = code_files(side->directory, kin | weak);
    double lines = 0;

    FOR_EACH (const char, file, files) {
        bool counts = code_language(code_extension(file)) & kin;
        FOR_EACH (const Weakness, weakness, side->weaknesses)
            counts |= g_str_equal(code_extension(file), code_extension(weakness->file));
        lines += counts ? (double)count_lines(side->directory, file) : 0;
    }
    return lines;
}
