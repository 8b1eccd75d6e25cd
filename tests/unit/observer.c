/* The reader of logs, given good and random bytes; the forms of sites; and the filter's pass. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "sandbox/observer_calls.h"
#include "sandbox/observer_log.h"
#include "sandbox/observer_sites.h"
#include "unit.h"

enum { PAGE = 4096 };

/* Between two pages that cannot be read. */
static ObserverLog *new_log(void)
{
    char *pages =
        mmap(NULL, sizeof(ObserverLog) + 2UL * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    assert_int_equal(mprotect(pages + PAGE, sizeof(ObserverLog), PROT_READ | PROT_WRITE), 0);
    return (ObserverLog *)(pages + PAGE);
}

/* link may be NULL. */
static ObserverRecord *append(ObserverLog *log, const char *link, const char *path)
{
    ObserverRecord *record = (ObserverRecord *)((char *)log->words + log->used);
    char *text = (char *)(record + 1);
    char *end = stpcpy(link ? stpcpy(text, link) + 1 : text, path);

    *record = (ObserverRecord){.size = (end - (char *)record) / 8 * 8 + 8,
                               .number = SYS_access,
                               .type = S_IFREG,
                               .links = link != NULL};
    log->used += record->size;
    return record;
}

static void check_path(const char *path)
{
    g_autofree char *tidy = g_canonicalize_filename(path, "/elsewhere");

    assert_string_equal(path, tidy);
    assert_null(strstr(path, "//"));
}

static void add_up(const Sighting *sighting, void *total)
{
    assert_int_not_equal(observer_shape(sighting->number).kind, SHAPE_NONE);
    assert_int_equal(sighting->open_flags & (O_ACCMODE | O_CREAT | O_TRUNC), 0);
    for (unsigned i = 0; i < sighting->link_count; i++)
        check_path(sighting->links[i]);
    check_path(sighting->path);
    *(uint64_t *)total += sighting->count;
}

static void counts_each_call_once(void **state)
{
    (void)state;
    ObserverLog *log = new_log();
    uint32_t read = 0;
    uint64_t total = 0;

    ObserverRecord *first = append(log, NULL, "/");
    append(log, "/...", "/.a/..b")->repeats = 2;
    assert_true(observer_log_read(log, &read, false, add_up, &total));
    assert_int_equal(total, 4);
    first->repeats = 10;
    append(log, NULL, "/c");
    for (int i = 0; i < 2; i++) {
        assert_true(observer_log_read(log, &read, true, add_up, &total));
        assert_int_equal(total, 15);
    }
}

static void refuses_untidy_paths(void **state)
{
    (void)state;
    static const char *const paths[] = {"", "a", "//", "/a/", "/a//b", "/.", "/a/../b", "/a/.."};
    ObserverLog *log = new_log();

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        log->used = 0;
        append(log, NULL, paths[i]);
        assert_false(observer_log_read(log, &(uint32_t){0}, true, add_up, &(uint64_t){0}));
    }
}

static void survives_any_damage(void **state)
{
    (void)state;
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    ObserverLog *log = new_log();
    unsigned refused = 0;
    enum { ROUNDS = 40000 };

    for (int round = 0; round < ROUNDS; round++) {
        /* At the log's end, where an overrun would fault. */
        uint32_t start = log->used = sizeof log->words - 3 * 32;
        for (int i = 0; i < 3; i++)
            append(log, "/link", "/a/.b");
        for (int left = g_rand_int_range(chance, 1, 4); left > 0; left--) {
            int byte = g_rand_boolean(chance) ? "\0/."[g_rand_int_range(chance, 0, 3)]
                                              : g_rand_int_range(chance, 0, 256);
            ((char *)log->words)[start + g_rand_int_range(chance, 0, 3 * 32)] = (char)byte;
        }
        if (round % 8 == 0)
            log->used += g_rand_int_range(chance, -128, 128);
        refused += !observer_log_read(log, &start, round % 64 == 1, add_up, &(uint64_t){0});
        assert_in_range(start, 0, sizeof log->words);
    }
    assert_in_range(refused, ROUNDS / 4, ROUNDS - ROUNDS / 10);
}

#define SITES_IN(bytes) sites_in(bytes, sizeof(bytes) - 1)

static unsigned sites_in(const char *bytes, size_t size)
{
    uint8_t code[64];

    memset(code, 0x90, sizeof code);
    memcpy(code + sizeof code - size, bytes, size);

    g_autoptr(GArray) sites = sites_find(code, sizeof code);
    return sites->len;
}

static void knows_only_exact_forms(void **state)
{
    (void)state;
    assert_int_equal(SITES_IN("\xb8\x15\0\0\0\x0f\x05"), 1);
    assert_int_equal(SITES_IN("\xb8\x01\x01\0\0\x48\x89\xfe\xbf\x9c\xff\xff\xff\x0f\x05"), 1);
    assert_int_equal(SITES_IN("\x41\xb8\x04\0\0\0\x0f\x05"), 0);         /* loads r8d */
    assert_int_equal(SITES_IN("\xb8\x53\0\0\0\x0f\x05"), 0);             /* mkdir */
    assert_int_equal(SITES_IN("\xb8\x15\0\0\0\x74\x02\x0f\x05"), 0);     /* a branch between */
    assert_int_equal(SITES_IN("\xb8\x15\0\0\0\x48\x89\x37\x0f\x05"), 0); /* a store between */
}

static void retraces_a_trampoline(void **state)
{
    (void)state;
    const uint64_t from = 0x7f0000001000;
    const uint64_t via = from + 0x500000;
    Site site = {.length = 8};
    Redirection made;

    assert_false(sites_redirect(&site, from, from + (1ULL << 32), via, &made));
    assert_true(sites_redirect(&site, from, via, via - 100, &made));
    assert_int_equal(sites_retrace(made.trampoline, via, 0), from);
    assert_int_equal(sites_retrace(made.trampoline, via, 5), from + 5);
    assert_int_equal(sites_retrace(made.trampoline, via, 15), from + 8);
}

static void passes_no_change_under_a_policy(void **state)
{
    (void)state;
    assert_null(observer_trap_despite_pass(ABI_X86_64, SYS_access));
    observer_calls_admit(false);
    for (uint32_t number = 0; number <= LAST_KNOWN_CALL; number++) {
        const TrapCondition *trap = observer_trap_despite_pass(ABI_X86_64, number);
        const uint64_t writing[CALL_ARGUMENTS] = {0, O_WRONLY, O_WRONLY};
        assert_null(observer_trap_despite_pass(ABI_I386, number));
        if (!trap || call_meets(trap, ABI_X86_64, writing))
            continue;

        Action action = call_table_find(ABI_X86_64, number)->action;
        assert_true(action == ACTION_PROBE || action == ACTION_READLINK ||
                    action == ACTION_ENUMERATE);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_each_call_once), cmocka_unit_test(refuses_untidy_paths),
        cmocka_unit_test(survives_any_damage),   cmocka_unit_test(knows_only_exact_forms),
        cmocka_unit_test(retraces_a_trampoline), cmocka_unit_test(passes_no_change_under_a_policy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
