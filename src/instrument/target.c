#include "instrument/target.h"

#include <string.h>

#include "instrument/tables.h"
#include "policy/policy.h"
#include "report/printable.h"

enum { NOTE_LIMIT = 20 };

#define HOLD_LOCK(target)                                                                          \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&(target)->lock)

static WeirPolicy *policy_for(const TargetOptions *options, const char *directory)
{
    g_autoptr(GVariant) given =
        options->policy ? g_variant_ref_sink(policy_encode(options->policy)) : NULL;
    WeirPolicy *policy = given ? policy_decode(given) : weir_policy_new();

    /* The program runs in a scratch folder, and still has what the defaults give it here. */
    if (weir_policy_rights(policy, directory) & WEIR_RIGHT_LIST)
        weir_policy_allow_reading(policy, directory);
    if (options->memory)
        weir_policy_limit_memory(policy, options->memory);
    weir_policy_limit_time(policy, 0);
    return policy;
}

Target *target_new(const TargetOptions *options)
{
    Target *target = g_new(Target, 1);

    *target = (Target){
        .argv = g_strdupv((char **)options->argv),
        .directory = g_get_current_dir(),
        .suffix = g_strdup(options->suffix ? options->suffix : ""),
        .supervisor = g_strdup(options->supervisor),
        .formula_options = g_strdupv((char **)options->formula_options),
        .unchecked = options->unchecked,
        .watches_turns = options->watches_turns,
        .hides_gaps = options->hides_gaps || options->unchecked,
        .start_seconds = options->start_seconds,
        .reads_stdin = true,
        .tables =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)tables_free),
        .notes = g_ptr_array_new_with_free_func(g_free),
    };
    target->policy = policy_for(options, target->directory);
    g_mutex_init(&target->lock);
    for (char **word = target->argv; *word; word++) {
        target->reads_stdin &= !strstr(*word, "@@");
        /* The scratch folder's links do not lead upwards. */
        if (g_str_has_prefix(*word, "../")) {
            g_autofree char *relative = *word;
            *word = g_build_filename(target->directory, relative, NULL);
        }
    }
    return target;
}

void target_free(Target *target)
{
    if (!target)
        return;
    g_strfreev(target->argv);
    weir_policy_free(target->policy);
    g_free(target->directory);
    g_free(target->suffix);
    g_free(target->supervisor);
    g_strfreev(target->formula_options);
    g_hash_table_unref(target->tables);
    g_ptr_array_unref(target->notes);
    g_mutex_clear(&target->lock);
    g_free(target);
}

/* With the lock. It takes the sentence. */
static void add_note(Target *target, char *sentence)
{
    if (target->notes->len < NOTE_LIMIT &&
        !g_ptr_array_find_with_equal_func(target->notes, sentence, g_str_equal, NULL))
        g_ptr_array_add(target->notes, sentence);
    else
        g_free(sentence);
}

void target_note(Target *target, const char *format, ...)
{
    HOLD_LOCK(target);
    va_list arguments;

    va_start(arguments, format);
    add_note(target, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

GStrv target_notes(Target *target)
{
    HOLD_LOCK(target);
    g_autoptr(GStrvBuilder) notes = g_strv_builder_new();

    for (guint i = 0; i < target->notes->len; i++)
        g_strv_builder_add(notes, target->notes->pdata[i]);
    return g_strv_builder_end(notes);
}

GBytes *target_tables(Target *target, const char *path)
{
    HOLD_LOCK(target);
    Tables *tables = g_hash_table_lookup(target->tables, path);

    if (tables)
        return tables->bytes;
    tables = tables_read(path);
    g_hash_table_insert(target->tables, g_strdup(path), tables);
    if (tables->gap && !target->hides_gaps) {
        GString *sentence = g_string_new(NULL);
        printable_append(sentence, path);
        g_string_append_printf(sentence, " %s", tables->gap);
        add_note(target, g_string_free(sentence, false));
    }
    return tables->bytes;
}

void target_give_bindings(Target *target, uint32_t *bindings, guint *version)
{
    if (*version == __atomic_load_n(&target->bindings_version, __ATOMIC_RELAXED))
        return;

    HOLD_LOCK(target);
    memcpy(bindings, target->bindings, sizeof target->bindings);
    *version = target->bindings_version;
}

void target_take_bindings(Target *target, const uint32_t *bindings)
{
    HOLD_LOCK(target);

    for (size_t i = 0; i < BINDINGS; i++) {
        if (!target->bindings[i])
            target->bindings[i] = bindings[i];
    }
    __atomic_add_fetch(&target->bindings_version, 1, __ATOMIC_RELAXED);
}
