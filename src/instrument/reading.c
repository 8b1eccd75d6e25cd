/* A record may use a number that a later segment defines, so the journal is walked twice. */
#include "instrument/reading.h"

#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

#include "report/report.h"

G_STATIC_ASSERT((int)SINK_WRITE == WEIR_SINK_WRITE && (int)SINK_SEND == WEIR_SINK_SEND &&
                (int)SINK_BRANCH == WEIR_SINK_BRANCH && (int)SINK_ADDRESS == WEIR_SINK_ADDRESS &&
                (int)SINK_JUMP == WEIR_SINK_JUMP && (int)SINK_EXEC == WEIR_SINK_EXEC &&
                (int)SINK_PATH == WEIR_SINK_PATH);

enum { TEXT_LIMIT = PATH_MAX, NOTE_LIMIT = 100 };

typedef struct {
    char *text;
    Source *source; /* once it has been used as one */
} Name;

typedef struct {
    SiteRecord record;
    Sink *latest;           /* the sink of the last record that used it, */
    uint32_t latest_target; /* and that record's target */
} Site;

typedef struct {
    Reading shared;
    Walk *walk;
    Symbols *symbols;
    Pieces *pieces;
    Reaches *reaches;
    Chain *chain;
    GHashTable *names;          /* by number */
    GHashTable *sites;          /* by number */
    GHashTable *processes;      /* by pid, an array of those that had it */
    const WeirProcess *process; /* of the segment in hand */
    uint64_t segment_end;       /* which identifies that segment */
    const WeirProcess *refused; /* the last whose SIGILL has been explained */
    unsigned notes;
} Reader;

static void *lose(Reader *reader, Loss loss)
{
    reader->shared.losses |= loss;
    return NULL;
}

static void free_name(void *name)
{
    g_free(((Name *)name)->text);
    g_free(name);
}

static char *copy_text(RecordTail tail)
{
    return g_strndup(tail.bytes, strnlen(tail.bytes, MIN(tail.size, TEXT_LIMIT)));
}

static bool may_define(Reader *reader, GHashTable *table, uint32_t number)
{
    if (!number || g_hash_table_contains(table, GUINT_TO_POINTER(number)))
        return lose(reader, LOSS_DAMAGE);
    return g_hash_table_size(table) < PLACE_LIMIT || lose(reader, LOSS_TOO_MANY_PLACES);
}

/* What is missing once a table is full has been admitted already. */
static void *look_up(Reader *reader, GHashTable *table, uint32_t number)
{
    void *found = g_hash_table_lookup(table, GUINT_TO_POINTER(number));

    return found || g_hash_table_size(table) == PLACE_LIMIT ? found : lose(reader, LOSS_DAMAGE);
}

static void define_name(Reader *reader, uint32_t number, RecordTail text)
{
    if (may_define(reader, reader->names, number))
        g_hash_table_insert(reader->names, GUINT_TO_POINTER(number),
                            g_memdup2(&(Name){.text = copy_text(text)}, sizeof(Name)));
}

static void define_site(Reader *reader, const SiteRecord *record)
{
    if (record->sink > SINK_PATH)
        lose(reader, LOSS_DAMAGE);
    else if (may_define(reader, reader->sites, record->site))
        g_hash_table_insert(reader->sites, GUINT_TO_POINTER(record->site),
                            g_memdup2(&(Site){.record = *record}, sizeof(Site)));
}

static Source *source_named(Reader *reader, uint32_t number)
{
    Name *name = look_up(reader, reader->names, number);

    if (name && !name->source)
        name->source = flows_source(reader->shared.flows, name->text);
    return name ? name->source : NULL;
}

static void define_extents(Reader *reader, const GArray *records)
{
    for (guint i = 0; i < records->len; i++) {
        const ExtentRecord *record = &g_array_index(records, ExtentRecord, i);
        const Source *source = source_named(reader, record->source);
        if (source && !positions_add(reader->shared.positions, record, source->index))
            lose(reader, LOSS_DAMAGE);
    }
    if (!positions_settle(reader->shared.positions))
        lose(reader, LOSS_DAMAGE);
}

static void take_definitions(Reader *reader)
{
    g_autoptr(GArray) extents = g_array_new(false, false, sizeof(ExtentRecord));
    RecordHead head;
    RecordTail tail;

    for (walk_rewind(reader->walk); walk_next(reader->walk, &head, &tail);) {
        if (head.record.kind == RECORD_NAME)
            define_name(reader, head.name.name, tail);
        else if (head.record.kind == RECORD_SITE)
            define_site(reader, &head.site);
        else if (head.record.kind == RECORD_EXTENT && extents->len <= EXTENT_LIMIT)
            g_array_append_val(extents, head.extent);
    }
    define_extents(reader, extents);
}

static GHashTable *processes_by_pid(const WeirReport *report)
{
    GHashTable *table = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    const WeirProcess *process;

    for (size_t i = 0; (process = weir_report_process(report, i)); i++) {
        void *pid = GINT_TO_POINTER(process->pid);
        if (!g_hash_table_contains(table, pid))
            g_hash_table_insert(table, pid, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(table, pid), (void *)process);
    }
    return table;
}

/* Images and processes are both numbered in order of time, and a pid comes round again only after
 * a great many others. So of those that had it, this is the one at about the same point in the run.
 */
static const WeirProcess *process_of(const Reader *reader, Author author)
{
    const GPtrArray *holders = g_hash_table_lookup(reader->processes, GINT_TO_POINTER(author.pid));
    double likely_id = (double)author.image / MAX(reader->walk->images, 1) *
                       (double)weir_report_process_count(reader->shared.report);
    const WeirProcess *process = NULL;

    for (guint i = 0; holders && i < holders->len; i++) {
        const WeirProcess *holder = holders->pdata[i];
        if (!process || ABS(holder->id - likely_id) < ABS(process->id - likely_id))
            process = holder;
    }
    return process;
}

static void enter_segment(Reader *reader)
{
    const Walk *walk = reader->walk;

    reader->segment_end = walk->next_segment;
    reader->process = process_of(reader, (Author){walk->segment.image, walk->segment.pid});
}

static const char *module_of(Reader *reader, Place place)
{
    const Name *name = place.module ? look_up(reader, reader->names, place.module) : NULL;

    return name ? name->text : NULL;
}

static void locate(Reader *reader, const SiteRecord *site, WeirSink *sink)
{
    bool has_caller = site->caller.module || site->caller.offset;
    Place own = has_caller ? site->caller : site->place;
    Frames frames = symbols_frames(reader->symbols, module_of(reader, own), own.offset);

    sink->location = frames.location;
    sink->inside = frames.inside;
    if (has_caller)
        sink->inside =
            symbols_function(reader->symbols, module_of(reader, site->place), site->place.offset);
}

/* target is a name if the record is an output. */
static Sink *sink_of(Reader *reader, uint32_t site_number, bool is_output, uint32_t target)
{
    Site *site = look_up(reader, reader->sites, site_number);
    if (!site)
        return NULL;
    if (sink_kind_has_target(site->record.sink) != is_output)
        return lose(reader, LOSS_DAMAGE);
    if (!reader->process)
        return lose(reader, LOSS_PROCESS);
    if (site->latest && site->latest_target == target &&
        site->latest->public.process == reader->process->id)
        return site->latest;
    if (reader->shared.flows->sinks->len == PLACE_LIMIT)
        return lose(reader, LOSS_TOO_MANY_PLACES);

    const Name *name = is_output ? look_up(reader, reader->names, target) : NULL;
    if (is_output && !name)
        return NULL;

    WeirSink sink = {reader->process->id, site->record.sink, .target = name ? name->text : NULL};
    locate(reader, &site->record, &sink);
    site->latest = flows_sink(reader->shared.flows, &sink);
    site->latest_target = target;
    return site->latest;
}

static void take_input(Reader *reader, const InputRecord *record)
{
    Source *source = source_named(reader, record->source);

    if (record->start > record->end || record->end > INT64_MAX)
        lose(reader, LOSS_DAMAGE);
    else if (source && record->start < record->end)
        ranges_add(&source->read, record->start, record->end);
    if (reader->process)
        chain_take_input(reader->chain, reader->process->id, reader->walk->segment.image);
}

static void take_hop(Reader *reader, const HopRecord *record)
{
    const WeirProcess *writer = process_of(reader, record->from);
    const Name *name = record->name ? look_up(reader, reader->names, record->name) : NULL;
    uint32_t image = reader->walk->segment.image;

    if (record->kind > HOP_ENVIRONMENT || !writer || !reader->process) {
        lose(reader, record->kind > HOP_ENVIRONMENT ? LOSS_DAMAGE : LOSS_PROCESS);
        return;
    }
    if (record->from.image != image)
        chain_take_input(reader->chain, reader->process->id, image);
    chain_take_hop(reader->chain,
                   &(WeirHop){name ? name->text : NULL, record->bytes, writer->id,
                              reader->process->id, (WeirVia)record->kind},
                   record->from.image);
}

static void take_note(Reader *reader, const NoteRecord *note, RecordTail tail)
{
    if (note->note > NOTE_INCOMPLETE) {
        lose(reader, LOSS_DAMAGE);
        return;
    }
    /* A program may raise and handle any number of signals. */
    if (note->note == NOTE_FAULT &&
        !(reader->process && reader->process->exit.kind == WEIR_EXIT_SIGNAL &&
          (uint32_t)reader->process->exit.value == note->value))
        return;
    if (note->note == NOTE_INSTRUCTION)
        reader->refused = reader->process;
    else if (note->note == NOTE_FAULT && note->value == SIGILL &&
             reader->refused == reader->process)
        return;
    if (reader->notes == NOTE_LIMIT)
        return;

    g_autofree char *text = copy_text(tail);
    size_t before = weir_report_incomplete_count(reader->shared.report);
    Frames frames =
        symbols_frames(reader->symbols, module_of(reader, note->place), note->place.offset);
    notes_take(reader->shared.report, reader->process, note, text, frames.location);
    reader->notes += weir_report_incomplete_count(reader->shared.report) - before;
}

static void take_record(Reader *reader, const RecordHead *head, RecordTail tail)
{
    Sink *sink;

    switch ((RecordKind)head->record.kind) {
    case RECORD_INPUT:
        take_input(reader, &head->input);
        break;
    case RECORD_SITE:
        if (head->site.tainted && !sink_kind_has_target(head->site.sink) &&
            (sink = sink_of(reader, head->site.site, false, 0)))
            reaches_take_sink(reader->reaches, sink);
        break;
    case RECORD_REACH:
        if ((sink = sink_of(reader, head->reach.site, false, 0)))
            reaches_take(reader->reaches, sink, head->reach.extent, tail.bytes);
        break;
    case RECORD_OUTPUT:
        if ((sink = sink_of(reader, head->output.site, true, head->output.target)))
            pieces_take(reader->pieces, sink, &head->output, tail);
        if (sink && sink->public.kind <= WEIR_SINK_SEND)
            chain_take_output(reader->chain, sink->public.process, reader->walk->segment.image);
        break;
    case RECORD_HOP:
        take_hop(reader, &head->hop);
        break;
    case RECORD_NOTE:
        take_note(reader, &head->note, tail);
        break;
    default:
        break;
    }
}

static void take_findings(Reader *reader)
{
    RecordHead head;
    RecordTail tail;

    for (walk_rewind(reader->walk); walk_next(reader->walk, &head, &tail);) {
        if (reader->segment_end != reader->walk->next_segment)
            enter_segment(reader);
        take_record(reader, &head, tail);
    }
    reaches_finish(reader->reaches);
    chain_finish(reader->chain);
}

/* The files of /proc and /sys hold more than their sizes say. */
static void measure(const WeirReport *report, Source *source)
{
    const WeirSource *shown = &source->public;
    uint64_t read_end = shown->read_count ? shown->read[shown->read_count - 1].end : 0;
    const char *name = source_file(report, shown);
    g_autofree char *file = name ? report_locate(report, name) : NULL;
    struct stat status;

    if (file && stat(file, &status) == 0 && S_ISREG(status.st_mode) &&
        (uint64_t)status.st_size >= read_end) {
        source->public.size = (uint64_t)status.st_size;
        source->public.has_size = true;
    }
}

void reading_take_all(Walk *walk, WeirReport *report)
{
    g_autoptr(Positions) positions = positions_new();
    g_autoptr(Symbols) symbols = symbols_new(report);
    g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, free_name);
    g_autoptr(GHashTable) sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) processes = processes_by_pid(report);
    Flows *flows = report_flows(report);
    Reader reader = {
        .shared = {.report = report, .flows = flows, .positions = positions},
        .walk = walk,
        .symbols = symbols,
        .names = names,
        .sites = sites,
        .processes = processes,
    };
    g_autoptr(Pieces) pieces = reader.pieces = pieces_new(&reader.shared);
    g_autoptr(Reaches) reaches = reader.reaches = reaches_new(&reader.shared);
    g_autoptr(Chain) chain = reader.chain = chain_new(&reader.shared);
    const WeirTaint *taint = weir_report_taint(report);

    take_definitions(&reader);
    take_findings(&reader);
    if (taint && taint->origins)
        flows_find_unused(flows);
    flows_settle_sources(flows);
    for (guint i = 0; i < flows->sources->len; i++)
        measure(report, flows->sources->pdata[i]);
    notes_admit(report, reader.shared.losses | (walk->damaged ? LOSS_DAMAGE : 0));
}
