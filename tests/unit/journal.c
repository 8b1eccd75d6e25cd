/* The reader of the engine's journal, on journals that are made here. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journal_writer.h"
#include "report/error.h"
#include "report/forms.h"
#include "report/ranges.h"

static char *form_of(const WeirReport *report, void (*write_form)(const WeirReport *, FILE *))
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    write_form(report, stream);
    fclose(stream);
    return text;
}

/* The sources and flows of the text form must be exactly these lines. */
static void expect_lines(Writer *writer, const char *expected)
{
    journal_read(writer->journal, writer->report);

    g_autofree char *text = form_of(writer->report, text_write);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GString) found = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, "Source: ") || g_str_has_prefix(*line, "Flow: "))
            g_string_append_printf(found, "%s\n", *line);
    }
    assert_string_equal(found->str, expected);
}

static void expect_admissions(const Writer *writer, const char *const *parts)
{
    assert_int_equal(weir_report_incomplete_count(writer->report), g_strv_length((char **)parts));
    for (size_t i = 0; parts[i]; i++) {
        const char *sentence = weir_report_incomplete(writer->report, i);
        if (!strstr(sentence, parts[i]))
            fail_msg("'%s' is not in: %s", parts[i], sentence);
    }
}
#define EXPECT_ADMISSIONS(writer, ...)                                                             \
    expect_admissions(writer, (const char *[]){__VA_ARGS__, NULL})

static void a_copy_is_one_flow_whatever_the_writes_and_extents(void **state G_GNUC_UNUSED)
{
    g_auto(Writer) writer = writer_new(true);
    uint32_t out = add_name(&writer, "out");
    const SiteRecord *site = add_site(&writer, SINK_WRITE, 0, 0x10);
    uint32_t second = add_extents(&writer, add_name(&writer, "in"), 4096, 1);
    uint32_t first = add_extents(&writer, add_name(&writer, "in"), 0, 1);

    add_input(&writer, 2, 0, 5000);
    for (uint32_t i = 0; i < 4096; i++)
        ADD_OUTPUT(&writer, site, out, i, 0, 1, 1, first + i, first + i + 1);
    ADD_OUTPUT(&writer, site, out, 4096, 0, 900 | PIECE_COPY, 1, second, second + 900);
    expect_lines(&writer, "Source: in; read [0,5000); never used [4996,5000)\n"
                          "Flow: write out [0,4996) <- copy of in [0,4996); at 0x10; process 1\n");
    EXPECT_ADMISSIONS(&writer, NULL);
}

static void without_origins_adjacent_bytes_merge(void **state G_GNUC_UNUSED)
{
    g_auto(Writer) writer = writer_new(false);
    uint32_t out = add_name(&writer, "out");
    const SiteRecord *site = add_site(&writer, SINK_SEND, 0, 0x10);

    add_input(&writer, add_name(&writer, "in"), 0, 9);
    add_site(&writer, SINK_BRANCH, 0, 0x20)->tainted = 1;
    add_site(&writer, SINK_BRANCH, 0, 0x30);
    ADD_OUTPUT(&writer, site, out, 0, 1, 2, 0, 0, 1, 0);
    ADD_OUTPUT(&writer, site, out, 4, 0, 3, 0, 1, 1, 0);
    expect_lines(&writer, "Source: in; read [0,9)\n"
                          "Flow: send out [1,7); at 0x10; process 1\n"
                          "Flow: send out [8,9); at 0x10; process 1\n"
                          "Flow: branch; at 0x20; process 1\n");
}

static void repeats_at_one_place_merge(void **state G_GNUC_UNUSED)
{
    g_auto(Writer) writer = writer_new(true);
    uint32_t in = add_extents(&writer, add_name(&writer, "in"), 0, 2);
    uint32_t again = add_extents(&writer, 1, 4096, 1);
    const SiteRecord *open = add_site(&writer, SINK_PATH, 0, 0x10);
    SiteRecord *in_libc = add_site(&writer, SINK_BRANCH, 0, 0x900);

    in_libc->caller.offset = 0x20;
    add_reach(&writer, in_libc, in + 4090, in + 4100);
    add_reach(&writer, add_site(&writer, SINK_BRANCH, 0, 0x20), again + 2, again + 70);
    add_reach(&writer, add_site(&writer, SINK_BRANCH, 0, 0x20), in + 63, in + 65);
    add_reach(&writer, add_site(&writer, SINK_JUMP, 0, 0x20), in, in + 1);
    for (int i = 0; i < 3; i++)
        ADD_OUTPUT(&writer, open, add_name(&writer, "a/b"), 0, 2, 1 | PIECE_COPY, 1, in, in + 1);
    expect_lines(&writer,
                 "Source: in\n"
                 "Flow: path a/b [2,3) <- copy of in [0,1); at 0x10; process 1\n"
                 "Flow: branch <- in [63,65) [4090,4166); at 0x20; inside 0x900; process 1\n"
                 "Flow: jump <- in [0,1); at 0x20; process 1\n");
}

static void a_segment_belongs_to_the_process_that_then_had_its_pid(void **state G_GNUC_UNUSED)
{
    static const int32_t pids[] = {101, 102, 103, 104, 101};
    g_auto(Writer) writer = writer_new(false);
    uint32_t out = add_name(&writer, "out");
    const SiteRecord *site = add_site(&writer, SINK_WRITE, 0, 0x10);

    for (uint32_t i = 0; i < G_N_ELEMENTS(pids); i++) {
        add_process(&writer, i + 2, pids[i]);
        writer.header->claimed += SEGMENT_UNIT; /* by one that died at once */
        start_segment(&writer, pids[i]);
        if (pids[i] == 101)
            ADD_OUTPUT(&writer, site, out, i, 0, 1, 0);
    }
    start_segment(&writer, 999);
    ADD_OUTPUT(&writer, site, out, 9, 0, 1, 0);
    expect_lines(&writer, "Flow: write out [0,1); at 0x10; process 2\n"
                          "Flow: write out [4,5); at 0x10; process 6\n");
    EXPECT_ADMISSIONS(&writer, "processes that are not in the report");
}

static void what_was_lost_is_admitted(void **state G_GNUC_UNUSED)
{
    g_auto(Writer) writer = writer_new(true);
    uint32_t in = add_extents(&writer, add_name(&writer, "in"), 0, 1);
    const SiteRecord *site = add_site(&writer, SINK_WRITE, 0, 0x10);

    ADD_OUTPUT(&writer, site, add_name(&writer, "out"), 0, 0, 2, 1, 1, 2, 0, 2 | PIECE_COARSE, 1,
               in, in + 9);
    add_note(&writer, NOTE_INSTRUCTION, 0, "62 f1 7c 48");
    add_note(&writer, NOTE_FAULT, SIGFPE, "");
    add_note(&writer, NOTE_FAULT, SIGSEGV, "");
    add_note(&writer, NOTE_INCOMPLETE, 0, "A \033[2J.");
    writer.header->full = 1;
    expect_lines(&writer, "Source: in\n"
                          "Flow: write out [0,2); at 0x10; process 1\n"
                          "Flow: write out [2,4) <- at most in [0,9); at 0x10; process 1\n");
    EXPECT_ADMISSIONS(&writer, "AVX-512 instruction at 0x1234", "SIGSEGV at 0x1234", "A \\x1b[2J.",
                      "no known origin", "marked coarse", "filled up");
}

static void a_damaged_segment_costs_only_itself(void **state G_GNUC_UNUSED)
{
    g_auto(Writer) writer = writer_new(false);

    add_site(&writer, SINK_BRANCH, 0, 0x10)->tainted = 1;
    add_site(&writer, SINK_BRANCH, 0, 0x20)->record.size = UINT32_MAX - 7;
    start_segment(&writer, FIRST_PID);
    add_site(&writer, SINK_BRANCH, 0, 0x30)->tainted = 1;
    writer.header->claimed = UINT64_MAX;
    expect_lines(&writer, "Flow: branch; at 0x10; process 1\nFlow: branch; at 0x30; process 1\n");
    EXPECT_ADMISSIONS(&writer, "damaged");

    struct stat status;
    assert_int_equal(fstat(journal_descriptor(writer.journal), &status), 0);
    assert_in_range(status.st_blocks * 512, 1, WRITER_BYTES);
}

static void the_journal_cannot_be_cut_short(void **state G_GNUC_UNUSED)
{
    g_auto(Writer) writer = writer_new(true);

    assert_int_equal(ftruncate(journal_descriptor(writer.journal), 0), -1);
    assert_int_equal(errno, EPERM);
}

static void a_module_that_is_a_fifo_is_not_opened(void **state G_GNUC_UNUSED)
{
    g_auto(Writer) writer = writer_new(false);
    g_autofree char *folder = g_dir_make_tmp("weir-journal-XXXXXX", NULL);
    g_autofree char *fifo = g_build_filename(folder, "fifo", NULL);
    g_autofree char *expected = g_strdup_printf("Flow: jump; at %s+0x10; process 1\n", fifo);

    assert_int_equal(mkfifo(fifo, 0600), 0);
    add_site(&writer, SINK_JUMP, add_name(&writer, fifo), 0x10)->tainted = 1;
    expect_lines(&writer, expected);
    unlink(fifo);
    rmdir(folder);
}

/* A random run, and what it means byte by byte. An input byte is known by its place in a row of the
 * sources' pages. */
enum { SOURCES = 2, PAGES = 2, EXTENTS = 6, OUTPUT_BYTES = 48, NEAR = 6 };
enum { SOURCE_BYTES = PAGES * EXTENT_SIZE, INPUT_BYTES = SOURCES * SOURCE_BYTES };
typedef bool InputSet[INPUT_BYTES];

typedef struct {
    uint32_t page_of_extent[EXTENTS + 1];
    InputSet written[OUTPUT_BYTES];
    InputSet branched;
} Truth;

static uint32_t between(GRand *random, uint32_t least, uint32_t most)
{
    return (uint32_t)g_rand_int_range(random, (int)least, (int)most + 1);
}

static void mark(const Truth *truth, bool *set, uint32_t start, uint32_t end)
{
    for (uint32_t at = start; at < end; at++)
        set[truth->page_of_extent[at / EXTENT_SIZE] * EXTENT_SIZE + at % EXTENT_SIZE] = true;
}

/* Just before the end of an extent, where the reader has most to do. */
static uint32_t some_position(GRand *random, uint32_t first_extent, uint32_t last_extent)
{
    return (between(random, first_extent, last_extent) + 1) * EXTENT_SIZE - between(random, 0, 3);
}

static void write_random_output(Writer *writer, GRand *random, Truth *truth)
{
    uint32_t out = add_name(writer, "out");
    const SiteRecord *site = add_site(writer, SINK_WRITE, 0, 0x10);
    uint32_t low = EXTENT_SIZE;
    uint32_t span = 1;

    for (uint32_t at = 0, length; at + NEAR <= OUTPUT_BYTES; at += length) {
        uint32_t skip = between(random, 0, 5) == 0;
        uint32_t shape = between(random, 0, 3);
        uint32_t high = some_position(random, 4, EXTENTS - 1);
        length = between(random, 1, NEAR - 1);
        if (between(random, 0, 2) == 0) {
            low = some_position(random, 1, 2);
            span = between(random, 1, NEAR);
        }
        if (shape < 2)
            ADD_OUTPUT(writer, site, out, at, skip, length | PIECE_COPY, 1, low, low + length);
        else if (shape == 2)
            ADD_OUTPUT(writer, site, out, at, skip, length, 1, low, low + span);
        else
            ADD_OUTPUT(writer, site, out, at, skip, length, 2, low, low + span, high, high + 4);
        at += skip;
        for (uint32_t i = 0; i < length; i++) {
            mark(truth, truth->written[at + i], low + (shape < 2 ? i : 0),
                 low + (shape < 2 ? i + 1 : span));
            mark(truth, truth->written[at + i], high, shape == 3 ? high + 4 : high);
        }
        low += shape < 2 ? length - between(random, 0, 1) : 0;
    }
}

static void write_random_run(Writer *writer, GRand *random, Truth *truth)
{
    const uint32_t sources[SOURCES] = {add_name(writer, "0"), add_name(writer, "1")};

    for (uint32_t extent = 1; extent <= EXTENTS; extent++) {
        uint32_t page = truth->page_of_extent[extent] = between(random, 0, SOURCES * PAGES - 1);
        add_extents(writer, sources[page / PAGES], (uint64_t)(page % PAGES) * EXTENT_SIZE, 1);
    }
    for (size_t i = 0; i < SOURCES; i++)
        add_input(writer, sources[i], 0, SOURCE_BYTES);
    write_random_output(writer, random, truth);
    for (int i = 0; i < 4; i++) {
        uint32_t start = some_position(random, 1, EXTENTS - 1) - between(random, 0, 130);
        uint32_t end = start + between(random, 1, 140);
        add_reach(writer, add_site(writer, SINK_BRANCH, 0, 0x20), start, end);
        mark(truth, truth->branched, start, end);
    }
}

static size_t first_byte_of(const WeirSource *source)
{
    return (size_t)(source->name[0] - '0') * SOURCE_BYTES;
}

static void expand(const WeirReport *report, size_t index, Truth *found)
{
    WeirFlow flow = weir_report_flow(report, index);
    WeirOrigin before = {0};

    for (size_t i = 0; i < flow.origin_count; i++) {
        WeirOrigin origin = weir_report_origin(report, index, i);
        size_t first = first_byte_of(origin.source) + origin.start;
        assert_true(origin.source != before.source || origin.start > before.end);
        assert_true(!flow.copy || origin.end - origin.start == flow.end - flow.start);
        if (!flow.sink->target)
            memset(found->branched + first, true, origin.end - origin.start);
        for (uint64_t at = flow.start; at < flow.end; at++) {
            if (flow.copy)
                found->written[at][first + at - flow.start] = true;
            else
                memset(found->written[at] + first, true, origin.end - origin.start);
        }
        before = origin;
    }
}

static void expect_unused(const WeirReport *report, const Truth *truth)
{
    InputSet unused = {0};
    const WeirSource *source;

    for (size_t i = 0; (source = weir_report_source(report, i)); i++) {
        for (const WeirRange *range = source->unused; range < source->unused + source->unused_count;
             range++)
            memset(unused + first_byte_of(source) + range->start, true, range->end - range->start);
    }
    for (size_t byte = 0; byte < INPUT_BYTES; byte++) {
        bool used = truth->branched[byte];
        for (size_t at = 0; at < OUTPUT_BYTES; at++)
            used |= truth->written[at][byte];
        if (used == unused[byte])
            fail_msg("input byte %zu is both used and unused, or neither", byte);
    }
}

static void flows_lose_nothing_and_add_nothing(void **state G_GNUC_UNUSED)
{
    for (guint32 seed = 0; seed < 100; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_auto(Writer) writer = writer_new(true);
        g_autofree Truth *truth = g_new0(Truth, 1);
        g_autofree Truth *found = g_new0(Truth, 1);

        write_random_run(&writer, random, truth);
        journal_read(writer.journal, writer.report);
        for (size_t i = 0; i < weir_report_flow_count(writer.report); i++)
            expand(writer.report, i, found);
        assert_int_equal(memcmp(found->written, truth->written, sizeof truth->written), 0);
        assert_int_equal(memcmp(found->branched, truth->branched, sizeof truth->branched), 0);
        expect_unused(writer.report, truth);
        EXPECT_ADMISSIONS(&writer, NULL);
    }
}

static void mutate(Writer *writer, GRand *random)
{
    static const uint32_t edges[] = {0,
                                     1,
                                     8,
                                     EXTENT_SIZE,
                                     SEGMENT_UNIT,
                                     EXTENT_LIMIT,
                                     PIECE_LENGTH,
                                     PIECE_COPY | 1,
                                     INT32_MAX,
                                     UINT32_MAX - 7,
                                     UINT32_MAX};
    uint32_t *words = (uint32_t *)writer->segment;
    uint32_t last = writer->segment->used / sizeof *words - 1;

    for (uint32_t left = between(random, 1, 12); left; left--) {
        uint32_t *word = &words[between(random, 0, last)];
        switch (between(random, 0, 3)) {
        case 0:
            *word = edges[between(random, 0, G_N_ELEMENTS(edges) - 1)];
            break;
        case 1:
            *word ^= 1U << between(random, 0, 31);
            break;
        case 2:
            *word = words[between(random, 0, last)];
            break;
        default:
            *word += between(random, 0, 16) - 8;
        }
    }
}

static void write_summary(const WeirReport *report, FILE *stream)
{
    summary_write(report, false, stream);
}

/* Whatever was read can be shown in every form, and comes back the same from its JSON. */
static void expect_sound_report(const WeirReport *report, const char *path)
{
    g_autofree char *json = form_of(report, json_write);
    g_autofree char *summary = form_of(report, write_summary);
    g_autoptr(WeirError) error = NULL;

    free(form_of(report, text_write));
    free(form_of(report, dot_write));
    assert_true(g_utf8_validate(summary, -1, NULL) && !strchr(summary, '\033'));
    assert_true(weir_report_save(report, path, NULL));

    g_autoptr(WeirReport) loaded = weir_report_load(path, &error);
    if (!loaded)
        fail_msg("%s", error->message);
    g_autofree char *json_again = form_of(loaded, json_write);
    g_autofree char *summary_again = form_of(loaded, write_summary);
    assert_string_equal(json_again, json);
    assert_string_equal(summary_again, summary);
}

static void any_damage_gives_a_sound_report(void **state G_GNUC_UNUSED)
{
    const char *setting = getenv("WEIR_MUTATIONS");
    guint32 rounds = setting ? (guint32)g_ascii_strtoull(setting, NULL, 10) : 1000;
    g_autofree char *folder = g_dir_make_tmp("weir-journal-XXXXXX", NULL);
    g_autofree char *path = g_build_filename(folder, "run.json", NULL);
    g_autofree Truth *truth = g_new0(Truth, 1);
    guint32 with_flows = 0;
    guint32 with_admissions = 0;

    for (guint32 seed = 0; seed < rounds; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_auto(Writer) writer = writer_new(true);
        write_random_run(&writer, random, truth);

        uint32_t module = add_name(&writer, "/bin/sh");
        SiteRecord *site = add_site(&writer, SINK_EXEC, module, 0x5000);
        site->caller = site->place;
        ADD_OUTPUT(&writer, site, add_name(&writer, "\033x"), 0, 0, 2, 1, 5000, 9000);
        add_note(&writer, NOTE_FAULT, SIGFPE, "text");
        mutate(&writer, random);
        journal_read(writer.journal, writer.report);
        expect_sound_report(writer.report, path);
        with_flows += weir_report_flow_count(writer.report) > 0;
        with_admissions += weir_report_incomplete_count(writer.report) > 0;
    }
    assert_true(with_flows > rounds / 2 && with_admissions > rounds / 4);
    unlink(path);
    rmdir(folder);
}

static void ranges_agree_with_a_bitmap(void **state G_GNUC_UNUSED)
{
    enum { BYTES = 3000 };

    for (guint32 seed = 0; seed < 200; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_auto(Ranges) kept = {0};
        g_auto(Ranges) removed = {0};
        uint8_t marks[BYTES] = {0};

        for (uint32_t left = between(random, 0, 800); left; left--) {
            uint32_t start = between(random, 0, BYTES - 10);
            uint32_t end = start + between(random, 1, 9);
            bool removes = between(random, 0, 2) == 0;
            ranges_add(removes ? &removed : &kept, start, end);
            for (uint32_t at = start; at < end; at++)
                marks[at] |= 1U << removes;
        }
        ranges_settle(&kept);
        ranges_settle(&removed);

        g_auto(Ranges) rest = ranges_without(&kept, &removed);
        size_t next = 0;
        for (uint32_t at = 0; at < BYTES; at++) {
            if (marks[at] == 1 && (at == 0 || marks[at - 1] != 1))
                assert_true(next < rest.count && rest.items[next].start == at);
            if (at > 0 && marks[at] != 1 && marks[at - 1] == 1)
                assert_true(next < rest.count && rest.items[next++].end == at);
        }
        assert_int_equal(next, rest.count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_is_one_flow_whatever_the_writes_and_extents),
        cmocka_unit_test(without_origins_adjacent_bytes_merge),
        cmocka_unit_test(repeats_at_one_place_merge),
        cmocka_unit_test(a_segment_belongs_to_the_process_that_then_had_its_pid),
        cmocka_unit_test(what_was_lost_is_admitted),
        cmocka_unit_test(a_damaged_segment_costs_only_itself),
        cmocka_unit_test(the_journal_cannot_be_cut_short),
        cmocka_unit_test(a_module_that_is_a_fifo_is_not_opened),
        cmocka_unit_test(flows_lose_nothing_and_add_nothing),
        cmocka_unit_test(any_damage_gives_a_sound_report),
        cmocka_unit_test(ranges_agree_with_a_bitmap),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
