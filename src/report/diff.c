#include "report/diff.h"

#include <stdlib.h>
#include <string.h>

#include "report/diff_moves.h"
#include "report/diff_tree.h"
#include "report/footprint.h"
#include "report/words.h"

enum { FIRST_EPHEMERAL_PORT = 32768 };

static const char RUN[] = "run";

typedef struct {
    const WeirReport *report;
    bool is_new;
    const GPtrArray *moves;
    NameTree *tree;
    Footprint *footprint;
    GHashTable *sought; /* "ACTION NAME" for what it looked for above its directory */
} Reading;

static void add_path(const Reading *reading, NameAge age, Difference use)
{
    g_autofree char *moved = reading->is_new ? NULL : moves_apply(reading->moves, use.name);

    use.is_new = reading->is_new;
    use.temporary = footprint_role(reading->footprint, use.name) == ROLE_TEMPORARY;
    name_tree_add(reading->tree, moved ? moved : use.name, use.temporary ? NAME_IS_TEMPORARY : age,
                  &use);
}

/* A search upwards, as for .git, passes other folders once the checkout has moved. */
static char *sought_key(const WeirReport *report, const Difference *use)
{
    const char *name = moves_sought_name(use->name, weir_report_outcome(report)->cwd);

    return name && (use->absent || !*name) ? g_strconcat(use->action, " ", name, NULL) : NULL;
}

static void add_accesses(const Reading *reading)
{
    const WeirAccess *access;

    for (size_t i = 0; (access = weir_report_access(reading->report, i)); i++) {
        bool runs = access->kind == WEIR_ACCESS_EXECUTE && access->exists;
        Difference use = {
            .group = runs ? DIFF_PROGRAMS : DIFF_PATHS,
            .action = runs ? RUN : access_kind_words.names[access->kind],
            .name = access->path,
            .process = access->process,
            .is_probe = access->kind == WEIR_ACCESS_PROBE,
            .refused = !access->allowed,
            .absent = !access->exists && access->kind != WEIR_ACCESS_WRITE,
        };
        char *sought = reading->sought ? sought_key(reading->report, &use) : NULL;
        if (sought)
            g_hash_table_add(reading->sought, sought);
        add_path(reading, access->exists ? NAME_WAS_THERE : NAME_IS_NEW, use);
    }
}

/* A quiet run has its processes, and not the accesses that started them. */
static void add_programs(const Reading *reading)
{
    const WeirProcess *process;

    for (size_t i = 0; (process = weir_report_process(reading->report, i)); i++) {
        const char *paths[] = {process->path, process->script};
        for (size_t j = 0; j < G_N_ELEMENTS(paths); j++) {
            if (paths[j] && *paths[j] == '/')
                add_path(reading, NAME_WAS_THERE,
                         (Difference){.group = DIFF_PROGRAMS, .action = RUN, .name = paths[j]});
        }
    }
}

static unsigned long port_of(const WeirConnection *connection)
{
    const char *colon = strrchr(connection->address, ':');

    return colon && connection->family != WEIR_FAMILY_UNIX ? strtoul(colon + 1, NULL, 10) : ~0UL;
}

static bool is_on_this_host(const char *address)
{
    static const char *const starts[] = {"127.", "0.0.0.0:", "[::1]", "[::]", "[::ffff:127."};

    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        if (g_str_has_prefix(address, starts[i]))
            return true;
    }
    return false;
}

/* A program that binds port 0 has the kernel choose one, which it may then listen on and call. */
static bool port_is_chance(const WeirConnection *connection, GHashTable *bound)
{
    unsigned long port = port_of(connection);

    return port >= FIRST_EPHEMERAL_PORT && g_hash_table_contains(bound, GSIZE_TO_POINTER(0)) &&
           (connection->kind == WEIR_CONNECTION_LISTEN || is_on_this_host(connection->address));
}

/* The name that the kernel gives to a Unix socket. */
static bool is_autobound(const char *address)
{
    return g_pattern_match_simple("@?????", address) &&
           !address[1 + strspn(address + 1, G_CSET_DIGITS "abcdef")];
}

static void add_connections(const Reading *reading)
{
    g_autoptr(GHashTable) bound = g_hash_table_new(NULL, NULL);
    const WeirConnection *connection;

    for (size_t i = 0; (connection = weir_report_connection(reading->report, i)); i++) {
        if (connection->kind == WEIR_CONNECTION_BIND)
            g_hash_table_add(bound, GSIZE_TO_POINTER(port_of(connection)));
    }
    for (size_t i = 0; (connection = weir_report_connection(reading->report, i)); i++) {
        Difference use = {
            .group = DIFF_ADDRESSES,
            .action = connection_kind_words.names[connection->kind],
            .name = connection->address,
            .process = connection->process,
            .is_new = reading->is_new,
            .refused = !connection->allowed,
        };
        if (is_autobound(use.name)) {
            name_tree_add(reading->tree, "@*", NAME_WAS_THERE, &use);
            continue;
        }
        if (connection->family == WEIR_FAMILY_UNIX) {
            add_path(reading, NAME_IS_NEW, use);
            continue;
        }

        g_autofree char *key = g_strdup(use.name);
        if (strchr(key, ':') && port_is_chance(connection, bound))
            *strrchr(key, ':') = '\0';
        name_tree_add(reading->tree, key, NAME_WAS_THERE, &use);
    }
}

static void drop_searches(GArray *differences, const Reading readings[2])
{
    guint kept = 0;

    for (guint i = 0; i < differences->len; i++) {
        Difference each = g_array_index(differences, Difference, i);
        g_autofree char *key = sought_key(readings[each.is_new].report, &each);
        bool is_search = key && (g_str_equal(key, "probe ") ||
                                 g_hash_table_contains(readings[!each.is_new].sought, key));
        if (!is_search)
            g_array_index(differences, Difference, kept++) = each;
    }
    g_array_set_size(differences, kept);
}

/* Code is built in other folders, and its lines shift. */
static char *finding_key(const WeirFinding *finding, bool with_line)
{
    const WeirLocation *at = finding->location ? finding->location : &(WeirLocation){0};
    const char *file = at->file ? at->file : at->module;
    uint64_t place = at->file ? at->line : at->offset;

    return g_strdup_printf("%d/%s/%s/%" G_GUINT64_FORMAT, finding->rule,
                           file ? path_last_name(file) : "", at->function ? at->function : "",
                           with_line ? place : 0);
}

/* Takes out of both lists each finding that has a partner in the other. */
static void pair_findings(GPtrArray *const lists[2], bool with_line)
{
    g_autoptr(GHashTable) waiting =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);

    for (size_t side = 0; side < 2; side++) {
        for (guint i = 0; i < lists[side]->len; i++) {
            void **slot = &lists[side]->pdata[i];
            g_autofree char *key = *slot ? finding_key(*slot, with_line) : NULL;
            GQueue *queue = key ? g_hash_table_lookup(waiting, key) : NULL;
            if (key && side == 0) {
                if (!queue)
                    g_hash_table_insert(waiting, g_steal_pointer(&key), queue = g_queue_new());
                g_queue_push_tail(queue, slot);
            } else if (queue && queue->length) {
                *slot = *(void **)g_queue_pop_head(queue) = NULL;
            }
        }
    }
}

static void compare_findings(const WeirReport *const reports[2], GArray *differences)
{
    GPtrArray *const lists[] = {g_ptr_array_new(), g_ptr_array_new()};
    const WeirFinding *finding;

    for (size_t side = 0; side < 2; side++) {
        for (size_t i = 0; (finding = weir_report_finding(reports[side], i)); i++)
            g_ptr_array_add(lists[side], (void *)finding);
    }
    pair_findings(lists, true);
    pair_findings(lists, false);
    for (size_t side = 0; side < 2; side++) {
        for (guint i = 0; i < lists[side]->len; i++) {
            if (!(finding = lists[side]->pdata[i]))
                continue;
            Difference unpaired = {rule_words.names[finding->rule], .location = finding->location,
                                   .group = DIFF_FINDINGS, .is_new = side};
            g_array_append_val(differences, unpaired);
        }
        g_ptr_array_unref(lists[side]);
    }
}

GArray *diff_reports(const WeirReport *const reports[2], const GPtrArray *moves)
{
    GArray *differences = g_array_new(false, false, sizeof(Difference));
    g_autoptr(NameTree) tree = name_tree_new(reports);
    bool has_moved =
        !g_str_equal(weir_report_outcome(reports[0])->cwd, weir_report_outcome(reports[1])->cwd);
    Reading readings[2];

    for (size_t side = 0; side < 2; side++) {
        g_autoptr(Footprint) footprint = footprint_new(reports[side]);
        readings[side] = (Reading){
            reports[side],
            side,
            moves,
            tree,
            footprint,
            has_moved ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL};
        add_accesses(&readings[side]);
        add_programs(&readings[side]);
        add_connections(&readings[side]);
    }
    name_tree_compare(tree, differences);
    if (has_moved) {
        drop_searches(differences, readings);
        g_hash_table_unref(readings[0].sought);
        g_hash_table_unref(readings[1].sought);
    }
    compare_findings(reports, differences);
    return differences;
}
