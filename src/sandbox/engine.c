#include "sandbox/engine.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "engine/records.h"
#include "report/error.h"
#include "report/printable.h"
#include "sandbox/call_shapes.h"
#include "sandbox/descriptor.h"
#include "sandbox/detour.h"
#include "sandbox/image.h"
#include "sandbox/keeper.h"
#include "sandbox/lock.h"
#include "sandbox/memory.h"
#include "sandbox/procfs.h"
#include "sandbox/root.h"
#include "sandbox/stand_in.h"

enum {
    MEMFD_EXECUTABLE = 0x10, /* from Linux 6.3 */
    MOST_TOLD_BYTES = 8192,
    MOST_PASSED_ON_BYTES = 256 * 1024,
    MOST_WORDS_SHOWN_BYTES = 400,
};

static const char *const file_names[ABI_COUNT] = {ENGINE_FILE_X86_64, ENGINE_FILE_I386};

/* Call rules judge the program, and these concern nothing outside the process. */
static const char *const housekeeping[] = {
    "clock_gettime",
    "close",
    "dup",
    "exit",
    "exit_group",
    "fcntl",
    "fcntl64",
    "fstat",
    "fstat64",
    "futex",
    "getcwd",
    "getegid",
    "getegid32",
    "geteuid",
    "geteuid32",
    "getgroups",
    "getgroups32",
    "getpid",
    "getppid",
    "getrlimit",
    "gettid",
    "gettimeofday",
    "lseek",
    "_llseek",
    "madvise",
    "memfd_create",
    "mmap",
    "mmap2",
    "mprotect",
    "mremap",
    "munmap",
    "prctl",
    "pread64",
    "prlimit64",
    "read",
    "rt_sigaction",
    "rt_sigprocmask",
    "rt_sigreturn",
    "rt_sigtimedwait",
    "sched_yield",
    "setrlimit",
    "ugetrlimit",
    NULL,
};

/* Landlock asks for no right to execute a file in memory, so the tree needs none to the engine. */
static int copy_to_memory(int file)
{
    unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
    AUTO_CLOSE int copy = memfd_create("weir-engine", flags | MEMFD_EXECUTABLE);
    ssize_t sent = 0;

    if (copy < 0 && errno == EINVAL)
        copy = memfd_create("weir-engine", flags);
    while (copy >= 0 && (sent = sendfile(copy, file, NULL, INT_MAX)) > 0)
        continue;
    if (copy < 0 || sent < 0 ||
        fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
        return -errno;
    return (int)result_of(procfs_reopen(copy, O_RDONLY));
}

Engine *engine_new(const WeirSpec *spec, bool enforces)
{
    if (!spec->engine.directory)
        return NULL;

    Engine *engine = g_new0(Engine, 1);
    engine->spec = spec;
    engine->passed_on = g_hash_table_new(g_str_hash, g_str_equal);
    fcntl(spec->engine.journal, F_SETFD, FD_CLOEXEC);
    for (int abi = 0; abi < ABI_COUNT; abi++) {
        g_autofree char *path = g_build_filename(spec->engine.directory, file_names[abi], NULL);
        AUTO_CLOSE int file = (int)result_of(open(path, O_RDONLY | O_CLOEXEC));
        engine->files[abi] = file >= 0 && enforces ? copy_to_memory(file) : steal_fd(&file);
    }
    stand_in_set_engine(engine);
    return engine;
}

bool engine_has_arrived(const Engine *engine, pid_t pid, const Process *process)
{
    Image *image = process ? process->image : NULL;
    Start start;
    if (!image || !image->awaits_engine || detour_read_start(pid, &start))
        return false;

    /* Another process may have changed the detour, which was let through unjudged. */
    AUTO_CLOSE int pin = procfs_open(pid, "exe", O_PATH);
    struct stat executed;
    struct stat own;
    if (fstat(pin, &executed) < 0 || fstat(engine->files[start.abi], &own) < 0 ||
        executed.st_dev != own.st_dev || executed.st_ino != own.st_ino)
        return false;
    image->awaits_engine = false;
    image->own_calls = start.entry;
    return true;
}

/* Opens the program. Returns why the engine cannot run it, or NULL. */
static char *find_obstacle(const Engine *engine, pid_t pid, Start *start, int *program)
{
    int failure = detour_read_start(pid, start);
    if (failure)
        return g_strdup_printf("weir cannot read its registers (%s)", g_strerror(failure));

    int file = engine->files[start->abi];
    if (file == -ENOENT && start->abi == ABI_I386)
        return g_strdup("it is a 32-bit program, and this weir has no 32-bit engine; build weir "
                        "against a Valgrind that has x86 libraries, as Debian's does");
    if (file < 0)
        return g_strdup_printf("weir cannot load its engine, %s (%s)", file_names[start->abi],
                               g_strerror(-file));
    *program = procfs_open(pid, "exe", O_RDONLY);
    return *program < 0 ? g_strdup("the engine has to read it, and this user may not") : NULL;
}

bool engine_can_start(Engine *engine, pid_t pid)
{
    Start start;
    AUTO_CLOSE int program = -1;
    g_autofree char *obstacle = find_obstacle(engine, pid, &start, &program);

    return !obstacle || error_set(&engine->failure, WEIR_STEP_SET_UP, engine->spec->argv[0], 0,
                                  "cannot run this under the engine: %s", obstacle);
}

static void read_spelling(pid_t pid, Abi abi, char *spelling, size_t size)
{
    g_autoptr(GString) vector = procfs_read(pid, "auxv");
    size_t word = abi == ABI_I386 ? sizeof(uint32_t) : sizeof(uint64_t);

    for (size_t at = 0; vector && at + 2 * word <= vector->len; at += 2 * word) {
        uint64_t type = 0;
        uint64_t value = 0;
        memcpy(&type, vector->str + at, word);
        memcpy(&value, vector->str + at + word, word);
        if (type == AT_EXECFN && memory_read_string(pid, value, spelling, size) == 0)
            return;
    }
    g_strlcpy(spelling, "?", size);
}

static void add_setting(GString *settings, const char *text)
{
    g_string_append_len(settings, text, (gssize)strlen(text) + 1);
}

static GString *compose_settings(const Engine *engine, const Task *task, Abi abi, bool is_first)
{
    const Image *image = task->process->image;
    GString *settings = g_string_new(NULL);
    g_autoptr(GString) name = procfs_read(task->tid, "comm");
    char spelling[PATH_MAX + sizeof "/dev/fd/2147483647/"];

    read_spelling(task->tid, abi, spelling, sizeof spelling);
    add_setting(settings, image->path);
    add_setting(settings, image->stand_in ? image->stand_in->spelling : spelling);
    if (image->stand_in)
        add_setting(settings, task->process->exec_name);
    else
        add_setting(settings, name && name->len ? g_string_truncate(name, name->len - 1)->str : "");
    if (engine->spec->root.path)
        add_setting(settings, "--weir-own-root=yes");

    for (char **option = engine->spec->engine.options; *option; option++)
        add_setting(settings, *option);
    GHashTableIter each;
    g_hash_table_iter_init(&each, engine->passed_on);
    for (void *option; g_hash_table_iter_next(&each, &option, NULL);)
        add_setting(settings, option);

    /* An interpreter gets words of its own before the script's. */
    int added = (int)g_strv_length(image->argv) - (int)g_strv_length(engine->spec->argv);
    g_autofree char *first = g_strdup_printf("--weir-added-arguments=%d", MAX(added, 0));
    add_setting(settings, is_first ? first : "--weir-first-image=no");
    return settings;
}

bool engine_is_for(const Engine *engine, const Process *process, bool had_engine)
{
    const char *awaited = engine->spec->engine.awaited;
    const Image *image = process->image;

    if (!*awaited || had_engine)
        return true;
    return !engine->first && (g_str_equal(basename(image->path), awaited) ||
                              (image->script && g_str_equal(basename(image->script), awaited)));
}

bool engine_holds_run(const Engine *engine, const Tree *tree)
{
    if (!engine || !*engine->spec->engine.awaited || tree->killing)
        return false;
    return engine->first ? tree_find_process(tree, engine->first) != NULL : tree->awaited > 0;
}

static void note_first(Engine *engine, const Task *task, const GString *settings)
{
    engine->first = task->process->record.pid;
    if (keeper_is_on()) /* the spelling is the second setting */
        keeper_see_start(task, settings->str + strlen(settings->str) + 1);
}

void engine_put_in(Engine *engine, const Tree *tree, const Task *task, bool is_first)
{
    Image *image = task->process->image;
    Start start;
    if (task->process->spared || g_hash_table_contains(engine->passed_on, OPTION_STAND_ASIDE))
        return;

    g_autofree char *obstacle = find_obstacle(engine, task->tid, &start, &image->program);
    int failure = obstacle ? 0 : detour_plant(task->tid, &start, &image->own_calls);
    if (!obstacle && !failure && image->stand_in) {
        replace_fd(&image->program, steal_fd(&image->stand_in->program));
        failure = stand_in_push_arguments(image->stand_in, task->tid);
    }
    if (!obstacle && !failure) {
        image->settings = compose_settings(engine, task, start.abi, is_first);
        image->awaits_engine = true;
        if (!engine->first)
            note_first(engine, task, image->settings);
        return;
    }
    image->own_calls = 0;
    close_fd(&image->program);
    if (procfs_state(task->tid) == 't') /* and not killed meanwhile */
        record_gap(tree->recorder, task->process, "ran without the engine, since %s.",
                   obstacle ? obstacle : "weir cannot write to its memory");
}

static bool is_among(const char *const *names, const Call *call, uint32_t number)
{
    const CallShape *shape = call->info ? NULL : call_shape_find(call->abi, number);

    return shape && g_strv_contains(names, shape->name);
}

bool engine_made_call(const Call *call, uint32_t number, uint64_t instruction)
{
    /* Valgrind makes these in assembly of its own, and only imitates the program's. */
    static const char *const imitated[] = {"rt_sigprocmask", "rt_sigreturn", "exit", NULL};
    uint64_t start = call->task->process->image->own_calls;

    return start && (instruction - start <= OWN_CALLS_SPAN || is_among(imitated, call, number));
}

static void answer(Call *call, long result)
{
    call->answer = ANSWER_RESULT;
    call->result = result;
}

static void give_copy(Call *call, int fd)
{
    call_answer_descriptor(call, fd < 0 ? fd : (int)result_of(fcntl(fd, F_DUPFD_CLOEXEC, 0)), true);
}

static long give_bytes(const Call *call, const char *bytes, size_t size)
{
    if (!call_is_live(call))
        return -ESRCH;

    int failure = memory_write(call->view.tid, call->arguments[1], bytes, size);
    return failure ? -failure : (long)size;
}

static long give_name(const Call *call)
{
    g_autofree char *entry = g_strdup_printf("fd/%d", (int)call->arguments[4]);
    g_autofree char *name = procfs_read_link(call->view.tid, entry);

    if (name)
        root_shorten(call->view.root, name);
    return name ? give_bytes(call, name, MIN(strlen(name), call->arguments[2])) : -ENOENT;
}

static char *take_text(const Call *call)
{
    size_t size = MIN(call->arguments[2], MOST_TOLD_BYTES);
    char *text = g_malloc0(size + 1);

    if (memory_read(call->view.tid, call->arguments[1], text, size))
        text[0] = '\0';
    return text;
}

static long take_option(Engine *engine, const Call *call)
{
    g_autofree char *option = take_text(call);
    LOCK_FOR_THIS_BLOCK;

    if (!g_str_has_prefix(option, "--weir-"))
        return -EINVAL;
    if (g_hash_table_contains(engine->passed_on, option))
        return 0;
    if (engine->passed_on_bytes > MOST_PASSED_ON_BYTES)
        return -E2BIG;
    engine->passed_on_bytes += strlen(option) + 1;
    g_hash_table_add(engine->passed_on, g_steal_pointer(&option));
    return 0;
}

/* Valgrind's message on one line, without its prefixes and the stack traces that follow. */
static GString *tidy_last_words(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(GRegex) prefix = g_regex_new("^(==|--)[0-9]+(==|--)", G_REGEX_RAW, 0, NULL);
    GString *words = g_string_new(NULL);

    for (char **each = lines; *each && words->len < MOST_WORDS_SHOWN_BYTES; each++) {
        g_autofree char *line = g_strstrip(g_regex_replace(prefix, *each, -1, 0, "", 0, NULL));
        if (g_str_has_prefix(line, "host stacktrace") || g_str_has_prefix(line, "sched status"))
            break;
        if (*line && words->len)
            g_string_append_c(words, ' ');
        printable_append(words, line);
    }
    return words;
}

static void take_failure(const Call *call)
{
    g_autofree char *text = take_text(call);
    g_autoptr(GString) words = tidy_last_words(text);

    record_gap(call->recorder, call->task->process,
               "ended early, with status %d, because Valgrind failed: \"%s\". With "
               "WEIR_ENGINE_LOG=1, all of Valgrind's messages go to stderr.",
               STATUS_ENGINE_FAILED, words->str);
}

static void serve_request(Engine *engine, Call *call, const GString *settings)
{
    answer(call, 0);
    switch (call->arguments[3]) {
    case ASK_ENGINE_FILE:
        give_copy(call, engine->files[call->abi]);
        break;
    case ASK_JOURNAL:
        give_copy(call, engine->spec->engine.journal);
        break;
    case ASK_MAPS:
        call_answer_descriptor(call, (int)result_of(procfs_open(call->view.tid, "maps", O_RDONLY)),
                               true);
        break;
    case ASK_SETTINGS:
        answer(call, call->arguments[2] < settings->len
                         ? (long)settings->len
                         : give_bytes(call, settings->str, settings->len));
        break;
    case ASK_NAME:
        answer(call, give_name(call));
        break;
    case TELL_OPTION:
        answer(call, take_option(engine, call));
        break;
    case TELL_FAILURE:
        take_failure(call);
        break;
    case TELL_NOT_EXECUTED:
        record_gap(call->recorder, call->task->process,
                   "did not run, since the engine could not be executed: %s.",
                   g_strerror((int)MIN(call->arguments[2], EHWPOISON)));
        break;
    default:
        answer(call, -EINVAL);
    }
}

static bool only_looks(const Call *call)
{
    switch (call->info->action) {
    case ACTION_PROBE:
    case ACTION_READLINK:
        return true;
    case ACTION_OPEN:
        return call_find(call, ARG_OPEN_FLAGS) &&
               !(call_int(call, ARG_OPEN_FLAGS) & (O_ACCMODE | O_CREAT | O_TRUNC));
    default:
        return false;
    }
}

bool engine_serve(Engine *engine, Call *call, uint32_t number)
{
    static const Recorder silent = {.silent = true};
    const CallInfo *info = call->info;
    Image *image = call->task->process->image;

    if (!info)
        return is_among(housekeeping, call, number);
    if (info->action == ACTION_EXECUTE)
        return image->awaits_engine && call->traced;
    if (info->action != ACTION_READLINK || call->arguments[0] || call_find(call, ARG_DIRECTORY)) {
        if (only_looks(call))
            call->recorder = &silent;
        return false;
    }

    if (call->arguments[3] == ASK_PROGRAM) {
        call_answer_descriptor(call, image->program < 0 ? -EBADF : steal_fd(&image->program), true);
        return true;
    }
    g_rc_box_acquire(image);
    g_rec_mutex_unlock(&supervisor_lock);
    serve_request(engine, call, image->settings);
    g_rec_mutex_lock(&supervisor_lock);
    image_release(image);
    return true;
}
