/* The full report for a reader, or for grep. */
#include <inttypes.h>

#include "report/closure.h"
#include "report/forms.h"
#include "report/printable.h"
#include "report/programs.h"
#include "report/refusals.h"
#include "report/words.h"

/* Deeper processes give their depth as a number, so the file stays linear in size. */
enum { MAX_INDENT_LEVELS = 20 };

static void append_verdict(GString *out, bool allowed, const char *kind, const char *subject)
{
    g_string_append(out, allowed ? "Allowed -> [" : "Denied -> [");
    g_string_append_c(out, g_ascii_toupper(kind[0]));
    g_string_append(out, kind + 1);
    g_string_append(out, "] ");
    printable_append(out, subject);
    g_string_append_c(out, '\n');
}

/* seen maps each subject, which the report has interned, to a bit for each line written of it. */
static bool is_new_line(GHashTable *seen, const char *subject, unsigned kind, bool allowed)
{
    unsigned lines = GPOINTER_TO_UINT(g_hash_table_lookup(seen, subject));
    unsigned line = 1U << (kind * 2 + allowed);

    g_hash_table_insert(seen, (void *)subject, GUINT_TO_POINTER(lines | line));
    return !(lines & line);
}

static void append_header(GString *out, const WeirReport *report)
{
    const WeirOutcome *outcome = weir_report_outcome(report);

    g_string_append(out, TEXT_OPENING);
    words_append_command(out, outcome->command);
    g_string_append_c(out, ' ');
    words_append_outcome(out, outcome);
    g_string_append(out, ": ");
    words_append_count(out, weir_report_access_count(report), "access");
    g_string_append(out, ", ");
    words_append_count(out, weir_report_connection_count(report), "connection");
    g_string_append(out, ", ");
    words_append_count(out, weir_report_process_count(report), "process");
    g_string_append(out, "\nDirectory: ");
    printable_append(out, outcome->cwd);
    g_string_append_c(out, '\n');

    g_autofree char *closure = closure_tell(report, NULL);
    if (closure)
        g_string_append_printf(out, "Secret: %s\n", closure);

    const char *sentence;
    for (size_t i = 0; (sentence = weir_report_incomplete(report, i)); i++)
        g_string_append_printf(out, "Incomplete: %s\n", sentence);
}

static void write_questions(const WeirReport *report, GString *out, FILE *stream)
{
    const WeirQuestion *question;

    for (size_t i = 0; (question = weir_report_question(report, i)); i++) {
        const WeirProcess *process = weir_report_find_process(report, question->process);
        g_string_append(out, i == 0 ? "\nQuestions:\nAsked: " : "Asked: ");
        printable_append(out, process ? program_name(process) : "?");
        g_string_append_printf(out, ": %s ", question->action);
        printable_append(out, question->target);
        if (question->detail) {
            g_string_append(out, " (");
            printable_append(out, question->detail);
            g_string_append_c(out, ')');
        }
        g_string_append_printf(out, " -> %s", answer_words.names[question->answer]);
        if (question->whole_folder && question->folder) {
            g_string_append(out, " in all of ");
            printable_append(out, question->folder);
        }
        g_string_append_c(out, '\n');
        form_flush(out, stream);
    }
}

static void write_accesses(const WeirReport *report, GString *out, FILE *stream)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const WeirAccess *access;

    for (size_t i = 0; (access = weir_report_access(report, i)); i++) {
        if (i == 0)
            g_string_append(out, "\nAccesses:\n");
        if (is_new_line(seen, access->path, access->kind, access->allowed))
            append_verdict(out, access->allowed, access_kind_words.names[access->kind],
                           access->path);
        form_flush(out, stream);
    }
}

static void write_connections(const WeirReport *report, GString *out, FILE *stream)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const WeirConnection *connection;

    for (size_t i = 0; (connection = weir_report_connection(report, i)); i++) {
        if (i == 0)
            g_string_append(out, "\nConnections:\n");
        if (is_new_line(seen, connection->address, connection->kind, connection->allowed))
            append_verdict(out, connection->allowed, connection_kind_words.names[connection->kind],
                           connection->address);
        form_flush(out, stream);
    }
}

static void append_figures(GString *out, const WeirProcess *process)
{
    g_string_append(out, "; user ");
    words_append_duration(out, process->user_ms);
    g_string_append(out, ", system ");
    words_append_duration(out, process->system_ms);
    g_string_append_printf(out, ", peak %" PRIu64 " KiB, read %" PRIu64 " B, wrote %" PRIu64 " B",
                           process->max_rss_kb, process->read_bytes, process->write_bytes);
}

static void append_process(GString *out, const WeirProcess *process, unsigned depth)
{
    int indent = 2 * (int)MIN(depth, MAX_INDENT_LEVELS);

    g_string_append_printf(out, "%*s", indent, "");
    if (depth > MAX_INDENT_LEVELS)
        g_string_append_printf(out, "(depth %u) ", depth);
    printable_append(out, process->path ? process->path : "");
    g_string_append(out, " [ran ");
    words_append_decimal(out, process->wall_ms, 1);
    g_string_append_printf(out, "ms]\n%*s| ", indent, "");
    words_append_command(out, process->argv);
    g_string_append_printf(out, "\n%*s| pid %d ", indent, "", process->pid);
    if (process->survivor == WEIR_SURVIVOR_KILLED)
        g_string_append(out, "outlived the command and ");
    if (process->survivor == WEIR_SURVIVOR_SPARED)
        g_string_append(out, "was spared");
    else
        words_append_exit(out, process->exit);
    append_figures(out, process);
    g_string_append_c(out, '\n');
}

/* GLib's own traversal and release of a tree recurse, so the nodes are one array, walked by
 * their links. */
static void write_processes(const WeirReport *report, GString *out, FILE *stream)
{
    size_t count = weir_report_process_count(report);
    g_autofree GNode *nodes = g_new0(GNode, count);
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    GNode top = {0};

    for (size_t i = 0; i < count; i++) {
        const WeirProcess *process = weir_report_process(report, i);
        nodes[i].data = (void *)process;
        g_hash_table_insert(by_id, GUINT_TO_POINTER(process->id), &nodes[i]);
    }
    for (size_t i = count; i-- > 0;) {
        const WeirProcess *process = nodes[i].data;
        GNode *parent = g_hash_table_lookup(by_id, GUINT_TO_POINTER(process->parent));
        g_node_prepend(parent ? parent : &top, &nodes[i]);
    }

    g_string_append(out, "\nProcesses:\n");
    unsigned depth = 0;
    for (const GNode *node = top.children; node;) {
        append_process(out, node->data, depth);
        form_flush(out, stream);
        if (node->children) {
            node = node->children;
            depth++;
            continue;
        }
        for (; !node->next && depth > 0; depth--)
            node = node->parent;
        node = node->next;
    }
}

void text_write(const WeirReport *report, FILE *stream)
{
    g_autoptr(GString) out = g_string_new(NULL);

    if (*report_solving(report)) {
        text_append_solving(g_string_append(out, TEXT_OPENING), report, false);
        form_flush(out, stream);
        return;
    }
    if (weir_report_search(report) || weir_report_finding_count(report)) {
        g_string_append(out, TEXT_OPENING);
        text_append_search(out, report, false, false);
        form_flush(out, stream);
        return;
    }
    append_header(out, report);
    if (weir_report_refusal_count(report) > 0)
        g_string_append(out, "\nRefusals:\n");
    refusals_append_lines(
        out, report, weir_report_outcome(report)->audited ? "Would be refused: " : "Refused: ");
    write_questions(report, out, stream);
    text_write_flows(report, out, stream);
    write_accesses(report, out, stream);
    write_connections(report, out, stream);
    write_processes(report, out, stream);
    form_flush(out, stream);
}
