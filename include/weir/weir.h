/* SPDX-License-Identifier: MIT
 *
 * libweir: run a Linux program, see what it touches, and stop what it should not.
 *
 * Describe a run with a WeirSpec, start it, wait for it, and walk its WeirReport. A WeirPolicy
 * confines it.
 *
 * The library never exits, prints, starts a thread, installs a signal handler or waits for a child
 * that is not its own. Any number of runs may go on at once. Use each object from one thread at a
 * time; weir_run_cancel and weir_run_signal are the exceptions.
 *
 * The library allocates every structure below, and later versions may add fields at the end and
 * values to the enumerations. Strings are bytes as the kernel gave them: they need not be UTF-8,
 * and may hold control characters. Pass them through weir_printable before showing them.
 */
#ifndef WEIR_WEIR_H
#define WEIR_WEIR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

const char *weir_version(void);

/* A copy of text that is safe on a terminal: valid UTF-8 on one line, with backslashes, control
 * characters and invalid bytes written as C escapes. Release it with free(). */
char *weir_printable(const char *text);

/* Errors */

typedef enum {
    WEIR_STEP_DESCRIBE,  /* the caller's description is wrong */
    WEIR_STEP_SET_UP,    /* the supervisor or the sandbox could not be set up */
    WEIR_STEP_EXECUTE,   /* the command could not be executed */
    WEIR_STEP_SUPERVISE, /* the supervisor failed during the run, and the tree was killed */
    WEIR_STEP_READ,      /* a file could not be read, or is not valid */
    WEIR_STEP_WRITE,     /* a file could not be written */
} WeirStep;

typedef struct {
    WeirStep step;
    int number;    /* errno, or 0 */
    char *path;    /* the file concerned, or NULL */
    char *message; /* one printable line that says all of the above */
} WeirError;

/* A function that fails sets *error, unless error is NULL. */
void weir_error_free(WeirError *error);

/* The report */

typedef struct WeirReport WeirReport;

typedef enum {
    WEIR_EXIT_UNKNOWN, /* still running, or it ended unseen under a debugger */
    WEIR_EXIT_CODE,
    WEIR_EXIT_SIGNAL,
} WeirExitKind;

typedef struct {
    WeirExitKind kind;
    int value; /* the exit code or the signal */
} WeirExit;

typedef enum {
    WEIR_LIMIT_NONE,
    WEIR_LIMIT_TIME,
    WEIR_LIMIT_MEMORY,
    WEIR_LIMIT_PROCESSES,
} WeirLimit;

typedef struct {
    const char *const *command; /* ends with NULL */
    const char *cwd;
    WeirExit exit;   /* the command's own */
    WeirLimit limit; /* the limit for which weir ended it */
    bool cancelled;
    double wall_ms;
    bool audited; /* what the policy refuses was only reported */
} WeirOutcome;

typedef enum {
    WEIR_SURVIVOR_NO,
    WEIR_SURVIVOR_KILLED, /* it outlived the command and the grace period */
    WEIR_SURVIVOR_SPARED, /* it matched weir_spec_spare, and was not observed from then on */
} WeirSurvivor;

/* Every figure is the process's own, summed over its threads and without its children. */
typedef struct {
    uint32_t id;     /* from 1, in order of creation; never reused */
    uint32_t parent; /* 0 for the command itself */
    int32_t pid;
    WeirSurvivor survivor;
    const char *path;        /* the program file, after the last exec */
    const char *script;      /* the "#!" script that path is interpreting, or NULL */
    const char *const *argv; /* ends with NULL */
    WeirExit exit;
    double start_ms; /* since the start of the run */
    double wall_ms;
    double user_ms;
    double system_ms;
    uint64_t max_rss_kb;
    uint64_t read_bytes;
    uint64_t write_bytes;
    uint64_t read_calls;
    uint64_t write_calls;
} WeirProcess;

typedef enum {
    WEIR_ACCESS_READ,
    WEIR_ACCESS_WRITE,
    WEIR_ACCESS_PROBE,
    WEIR_ACCESS_ENUMERATE,
    WEIR_ACCESS_EXECUTE,
} WeirAccessKind;

typedef enum {
    WEIR_FILE_UNKNOWN, /* absent, or out of weir's sight */
    WEIR_FILE_REGULAR,
    WEIR_FILE_DIRECTORY,
    WEIR_FILE_LINK,
    WEIR_FILE_SPECIAL, /* a FIFO, a socket or a device */
} WeirFileType;

/* An attempt, whether or not the kernel then granted it. Repeats are counted. */
typedef struct {
    const char *path;       /* absolute, with links resolved */
    const char *other_path; /* the other end of a rename or a link, or NULL */
    const char *operation;  /* the system call; "readlink" for a link that a call crossed */
    uint64_t count;
    uint32_t process;
    WeirAccessKind kind;
    WeirFileType type; /* before the call; for a write that leaves something, when the run ends */
    bool exists;       /* before the call */
    bool allowed;
    bool exists_after; /* writes: the path is there when the run ends */
    bool changed;      /* writes: the run made, altered or removed what is at the path */
} WeirAccess;

typedef enum {
    WEIR_CONNECTION_CONNECT,
    WEIR_CONNECTION_BIND,
    WEIR_CONNECTION_LISTEN,
    WEIR_CONNECTION_SEND,
} WeirConnectionKind;

typedef enum {
    WEIR_FAMILY_IPV4,
    WEIR_FAMILY_IPV6,
    WEIR_FAMILY_UNIX,
} WeirFamily;

typedef struct {
    const char *address; /* "127.0.0.1:80", "[::1]:80", "/run/socket" or "@abstract" */
    uint64_t count;
    uint32_t process;
    WeirConnectionKind kind;
    WeirFamily family;
    bool allowed;
} WeirConnection;

/* Why the policy refused something. There is one for each program, action and target. */
typedef struct {
    /* "read", "write", "probe", "list", "execute", "make", "remove", "rename", "link", "connect",
     * "bind", "listen", "send", or "call" for a system call that is refused as such */
    const char *action;
    const char *target; /* a path, an address, or the call */
    const char *rule;   /* printable: the rule that decided, or that none allows it */
    const char *remedy; /* printable: the flag that would allow it, or NULL if none would */
    uint64_t count;
    uint32_t process; /* the first that was refused */
} WeirRefusal;

typedef enum {
    WEIR_ANSWER_OPEN,      /* not yet */
    WEIR_ANSWER_WITHDRAWN, /* the process died or was interrupted first */
    WEIR_ANSWER_NOBODY,    /* there was nobody to ask, so it is denied for this run */
    WEIR_ANSWER_DENY_ONCE,
    WEIR_ANSWER_DENY_FOR_RUN,
    WEIR_ANSWER_ALLOW_ONCE,
    WEIR_ANSWER_ALLOW_FOR_RUN,
    WEIR_ANSWER_ALLOW_ALWAYS, /* to the library, the same as for this run */
} WeirAnswer;

typedef struct {
    const char *action; /* as in a refusal, or "secret" for a read that would close the network */
    const char *target; /* a resolved path, an address, or for "call" the rendered line */
    const char
        *detail; /* for "execute", the command line; for a rename or a link, the other path */
    const char *folder; /* what an answer may cover instead of the path alone, or NULL */
    uint32_t id;        /* from 1, in order */
    uint32_t process;
    uint32_t rights; /* for a path: the WEIR_RIGHT_ values that allowing it gives */
    WeirAnswer answer;
    bool whole_folder; /* the answer covers folder */
    bool is_new_name;  /* for a rename or a link: target is the name that the call makes */
} WeirQuestion;

/* The first read of a secret, from which moment nothing could be sent. */
typedef struct {
    const char *path;
    const char *const *cut; /* the addresses of the sockets that were open then; ends with NULL */
    double at_ms;           /* since the start of the run */
    uint32_t process;
} WeirClosure;

const WeirOutcome *weir_report_outcome(const WeirReport *report);
/* NULL unless a secret was read. */
const WeirClosure *weir_report_closure(const WeirReport *report);

/* Each list is in order of first appearance, and gives NULL past its end. What these return lives
 * as long as the report. */
size_t weir_report_process_count(const WeirReport *report);
size_t weir_report_access_count(const WeirReport *report);
size_t weir_report_connection_count(const WeirReport *report);
size_t weir_report_refusal_count(const WeirReport *report);
size_t weir_report_question_count(const WeirReport *report);
size_t weir_report_incomplete_count(const WeirReport *report);
const WeirProcess *weir_report_process(const WeirReport *report, size_t index);
const WeirAccess *weir_report_access(const WeirReport *report, size_t index);
const WeirConnection *weir_report_connection(const WeirReport *report, size_t index);
const WeirRefusal *weir_report_refusal(const WeirReport *report, size_t index);
const WeirQuestion *weir_report_question(const WeirReport *report, size_t index);
/* A printable sentence about something that weir could not see. */
const char *weir_report_incomplete(const WeirReport *report, size_t index);

const WeirProcess *weir_report_find_process(const WeirReport *report, uint32_t id);

/* Where input went. These lists are filled when a run that followed taint has ended. */

typedef struct {
    bool origins;  /* flows name the input bytes behind them */
    bool pointers; /* table look-ups were followed */
} WeirTaint;

typedef enum {
    WEIR_SELECT_FILE,
    WEIR_SELECT_GLOB,
    WEIR_SELECT_STDIN,
    WEIR_SELECT_NETWORK,
    WEIR_SELECT_ARGV,
    WEIR_SELECT_ENV,
} WeirSelectorKind;

/* Input that the run was asked to follow. */
typedef struct {
    WeirSelectorKind kind;
    const char *name; /* a resolved path (stdin's too), an absolute pattern, a variable, or NULL */
    uint64_t start;
    uint64_t length; /* 0 is "to the end" */
} WeirSelector;

/* Half-open. This, WeirOrigin and WeirFlow will never grow. */
typedef struct {
    uint64_t start;
    uint64_t end;
} WeirRange;

/* Input that was followed. Its ranges ascend, and do not touch. */
typedef struct {
    const char *name; /* a path, an address, "stdin", "argv[1]", "env:NAME" or a request's name */
    const WeirRange *read;
    size_t read_count;
    const WeirRange *unused; /* read, and in no flow; there are none without origins */
    size_t unused_count;
    uint64_t size; /* of a regular file, when the run ended */
    bool has_size;
} WeirSource;

/* Any string may be NULL. Code has either a file and a line, or a module and an offset. */
typedef struct {
    const char *function;
    const char *file;
    const char *module; /* NULL for generated code too */
    uint64_t offset;    /* in the module's file; for generated code, the address */
    uint32_t line;
} WeirLocation;

typedef enum {
    WEIR_SINK_WRITE,
    WEIR_SINK_SEND,
    WEIR_SINK_BRANCH,
    WEIR_SINK_ADDRESS,
    WEIR_SINK_JUMP,
    WEIR_SINK_EXEC,
    WEIR_SINK_PATH,
} WeirSinkKind;

typedef struct {
    uint32_t process;
    WeirSinkKind kind;
    const char *target; /* a file, an address, an argument or a path; NULL if there is no output */
    const WeirLocation *location; /* in the program's own code, wherever that is known */
    const WeirLocation *inside;   /* the library code that location called, or NULL */
} WeirSink;

typedef struct {
    const WeirSink *sink;
    uint64_t start; /* which bytes of the sink's target, if it has one */
    uint64_t end;
    uint32_t origin_count;
    bool copy;   /* the one origin is as long as the flow, byte for byte; else all share them all */
    bool coarse; /* the origins were too scattered to keep, and include bytes in between */
} WeirFlow;

typedef struct {
    const WeirSource *source;
    uint64_t start;
    uint64_t end;
} WeirOrigin;

typedef enum {
    WEIR_VIA_PIPE, /* or a FIFO */
    WEIR_VIA_SOCKET,
    WEIR_VIA_FILE,
    WEIR_VIA_ARGUMENT,
    WEIR_VIA_ENVIRONMENT,
    WEIR_VIA_FORK,
} WeirVia;

/* One process took in tainted bytes that another had put out, or that it had itself. */
typedef struct {
    const char *name; /* a path, "pipe:N" or "socket:N"; NULL for an exec or a fork */
    uint64_t bytes;   /* counted each time that they were read; 0 for a fork */
    uint32_t from;
    uint32_t to;
    WeirVia via;
} WeirHop;

/* NULL if the run did not follow taint. */
const WeirTaint *weir_report_taint(const WeirReport *report);
size_t weir_report_selector_count(const WeirReport *report);
size_t weir_report_source_count(const WeirReport *report);
size_t weir_report_flow_count(const WeirReport *report);
size_t weir_report_hop_count(const WeirReport *report);
const WeirSelector *weir_report_selector(const WeirReport *report, size_t index);
const WeirSource *weir_report_source(const WeirReport *report, size_t index);
const WeirHop *weir_report_hop(const WeirReport *report, size_t index);
/* There may be millions, so these are kept packed and returned by value: all zero past the end. */
WeirFlow weir_report_flow(const WeirReport *report, size_t index);
WeirOrigin weir_report_origin(const WeirReport *report, size_t flow, size_t index);

/* Faults that a search has confirmed, in the report of weir hunt. */

typedef enum {
    WEIR_RULE_OUT_OF_BOUNDS_READ,
    WEIR_RULE_OUT_OF_BOUNDS_WRITE,
    WEIR_RULE_USE_AFTER_FREE,
    WEIR_RULE_DOUBLE_FREE,
    WEIR_RULE_NULL_DEREFERENCE,
    WEIR_RULE_DIVISION_BY_ZERO,
    WEIR_RULE_FORMAT_STRING,
    WEIR_RULE_ALLOCATION_SIZE,
    WEIR_RULE_CONTROL_FLOW,
    WEIR_RULE_COMMAND_INJECTION,
    WEIR_RULE_CRASH,
} WeirRule;

/* Innermost first. This and WeirBytes will never grow. */
typedef struct {
    const WeirLocation *frames;
    size_t count;
} WeirStack;

/* Parts of a finding's input. They ascend, and do not touch. */
typedef struct {
    const WeirRange *ranges;
    size_t count;
} WeirBytes;

typedef struct {
    WeirRule rule;
    uint32_t cwe;
    const char *message;          /* printable: what happened */
    const char *input;            /* a file that reproduces it */
    const WeirLocation *location; /* in the program's own code, wherever that is known */
    WeirBytes origins;            /* the bytes that are responsible */
    WeirStack stack;
    WeirStack allocated; /* of the heap block concerned, if there is one */
    WeirStack freed;
    const WeirLocation *check; /* the last branch that those bytes steered, or NULL */
    double found_ms;           /* since the start of the search */
} WeirFinding;

typedef struct {
    uint64_t runs;
    uint64_t inputs;     /* in the queue */
    uint64_t solved;     /* of those, how many the formulas gave */
    uint64_t seed_edges; /* what the seeds reached */
    uint64_t edges;
    uint64_t timeouts;
    uint64_t unconfirmed; /* faults that did not happen again, and are not findings */
    bool from_stdin;
} WeirSearch;

/* NULL if the report is not of a search. */
const WeirSearch *weir_report_search(const WeirReport *report);
size_t weir_report_finding_count(const WeirReport *report);
const WeirFinding *weir_report_finding(const WeirReport *report, size_t index);

/* Writes the form that path ends in (.json, .html, .txt, .sarif, .d or .dot), atomically. */
bool weir_report_save(const WeirReport *report, const char *path, WeirError **error);
/* Reads a JSON report. Release it with weir_report_free. */
WeirReport *weir_report_load(const char *path, WeirError **error);
void weir_report_free(WeirReport *report);

/* Events */

typedef enum {
    WEIR_EVENT_START,      /* process: it was created */
    WEIR_EVENT_EXEC,       /* process: it runs a new program */
    WEIR_EVENT_EXIT,       /* process: it ended or was spared, and its figures are final */
    WEIR_EVENT_ACCESS,     /* process, access: the first of its kind; repeats only count */
    WEIR_EVENT_CONNECTION, /* process, connection: likewise */
    WEIR_EVENT_INCOMPLETE, /* incomplete */
    WEIR_EVENT_REFUSAL,    /* process, refusal: the first of its kind */
    WEIR_EVENT_QUESTION,   /* process, question: it awaits weir_run_answer; one is open at a time */
    WEIR_EVENT_HELD,       /* process, question: as weir_run_hold asked, the tree has stopped */
    WEIR_EVENT_NOT_HELD, /* process, question: it cannot be stopped, since a debugger has a part */
    WEIR_EVENT_ANSWER,   /* process, question: it was answered or withdrawn */
    WEIR_EVENT_CLOSED,   /* process: it has opened a secret; see weir_report_closure */
} WeirEventKind;

typedef struct {
    WeirEventKind kind;
    const WeirProcess *process;
    const WeirAccess *access;
    const WeirConnection *connection;
    const char *incomplete;
    const WeirRefusal *refusal;
    const WeirQuestion *question;
} WeirEvent;

typedef void WeirEventHandler(const WeirEvent *event, void *data);

/* Policies. The most specific path wins, and the order of the calls never matters. A relative path
 * starts at the caller's directory; links in it are resolved when a run starts, and it need not
 * exist. Each function copies its arguments. */

typedef struct WeirPolicy WeirPolicy;

enum {
    WEIR_RIGHT_READ = 1 << 0,
    WEIR_RIGHT_LIST = 1 << 1,
    WEIR_RIGHT_PROBE_EXISTING = 1 << 2, /* stat, access, readlink */
    WEIR_RIGHT_PROBE_ABSENT = 1 << 3,   /* learning that nothing is there */
    WEIR_RIGHT_EXECUTE = 1 << 4,
    WEIR_RIGHT_WRITE = 1 << 5, /* making, changing, renaming and removing */
    WEIR_RIGHT_MAKE_DIRECTORY = 1 << 6,
    WEIR_RIGHT_MAKE_LINK = 1 << 7,
    WEIR_RIGHT_REPORT = 1 << 8, /* allowed accesses are reported; refused ones always are */

    WEIR_RIGHTS_PROBING = WEIR_RIGHT_PROBE_EXISTING | WEIR_RIGHT_PROBE_ABSENT,
    WEIR_RIGHTS_READING =
        WEIR_RIGHTS_PROBING | WEIR_RIGHT_READ | WEIR_RIGHT_LIST | WEIR_RIGHT_EXECUTE,
    WEIR_RIGHTS_WRITING = WEIR_RIGHT_WRITE | WEIR_RIGHT_MAKE_DIRECTORY | WEIR_RIGHT_MAKE_LINK,
    WEIR_RIGHTS_ALL = WEIR_RIGHTS_READING | WEIR_RIGHTS_WRITING, /* all but REPORT */
};

/* A policy that allows only the defaults; see weir-run(1). */
WeirPolicy *weir_policy_new(void);
void weir_policy_free(WeirPolicy *policy);

/* Adds what a policy file says, and protects that file. */
bool weir_policy_load(WeirPolicy *policy, const char *path, WeirError **error);

/* As the flags --read, --write, --deny and --allow-all. At one and the same path, a deny wins. */
void weir_policy_allow_reading(WeirPolicy *policy, const char *path);
void weir_policy_allow_writing(WeirPolicy *policy, const char *path);
void weir_policy_deny(WeirPolicy *policy, const char *path);
void weir_policy_allow_all(WeirPolicy *policy);

/* At and below path, the rights are (inherited & keep) | grant. Rules at one path merge: their
 * keeps are ANDed and their grants ORed. */
void weir_policy_add_scope(WeirPolicy *policy, const char *path, unsigned keep, unsigned grant);
/* The same for that one name, on top of its scope. Nothing below it inherits from this. */
void weir_policy_add_path(WeirPolicy *policy, const char *path, unsigned keep, unsigned grant);
/* The file cannot be made, changed or moved, whatever else the policy says. */
void weir_policy_protect(WeirPolicy *policy, const char *path);
/* false starts from no rights at all, and makes no private TMPDIR. Default: true. */
void weir_policy_set_defaults(WeirPolicy *policy, bool use);

/* As --connect and --listen. */
bool weir_policy_allow_connect(WeirPolicy *policy, const char *address, WeirError **error);
bool weir_policy_allow_listen(WeirPolicy *policy, const char *port, WeirError **error);

/* As --ask, --ask-connect and --ask-listen. At one and the same path, an allow or a deny wins. */
void weir_policy_ask(WeirPolicy *policy, const char *path);
bool weir_policy_ask_connect(WeirPolicy *policy, const char *address, WeirError **error);
bool weir_policy_ask_listen(WeirPolicy *policy, const char *port, WeirError **error);

/* As --secret: it may be read, and the first read closes the network for the whole tree. */
void weir_policy_secret(WeirPolicy *policy, const char *path);

typedef enum {
    WEIR_AFTER_NETWORK_CLOSE,
    WEIR_AFTER_NETWORK_ASK,
    WEIR_AFTER_NETWORK_REFUSE,
} WeirAfterNetwork;

/* What comes of reading a secret once the network has been used. Default: close. */
void weir_policy_set_secret_after_network(WeirPolicy *policy, WeirAfterNetwork choice);

typedef enum { WEIR_CALL_ALLOW, WEIR_CALL_DENY, WEIR_CALL_ASK } WeirCallAction;

/* Rules on calls are tried in the order in which they were added, and a call must pass the scopes
 * too. A pattern must match the call's whole line. A denied call fails with number, or for 0 with
 * EPERM. */
bool weir_policy_add_call_rule(WeirPolicy *policy, WeirCallAction action, int number,
                               const char *pattern, WeirError **error);
/* For a call that no pattern matches. Default: allow. */
void weir_policy_set_call_default(WeirPolicy *policy, WeirCallAction action, int number);
/* Lines are made from this definition file instead of weir's table. With sha256 (64 hexadecimal
 * digits, or NULL) the file must have that hash. The file is protected. */
bool weir_policy_load_call_definitions(WeirPolicy *policy, const char *path, const char *sha256,
                                       WeirError **error);
/* How many bytes of a string a line shows. Default: 4096. */
void weir_policy_set_call_string_length(WeirPolicy *policy, uint32_t bytes);

/* Passing one of these ends the tree. 0, the default, is no limit. */
void weir_policy_limit_time(WeirPolicy *policy, double seconds);
void weir_policy_limit_memory(WeirPolicy *policy, uint64_t bytes);
void weir_policy_limit_processes(WeirPolicy *policy, uint32_t at_once);

/* As --drop-env and --keep-env. A pattern is a name, in which * and ? are wildcards. */
void weir_policy_drop_variable(WeirPolicy *policy, const char *pattern);
void weir_policy_keep_variable(WeirPolicy *policy, const char *pattern);

/* The rights that a run started here and now would have at path. It reads every rule anew. */
unsigned weir_policy_rights(const WeirPolicy *policy, const char *path);

typedef enum {
    WEIR_MODE_ENFORCE,
    WEIR_MODE_QUIET, /* enforces the same, but reports only the calls that had to be trapped */
    WEIR_MODE_AUDIT, /* reports what would be refused, and refuses nothing */
} WeirMode;

/* Describing a run. The setters copy their arguments; mistakes surface in weir_run_start. */

typedef struct WeirSpec WeirSpec;

/* argv ends with NULL. argv[0] is looked up in the PATH of the command's environment. */
WeirSpec *weir_spec_new(const char *const *argv);
void weir_spec_free(WeirSpec *spec);

/* By default the command has the caller's directory, environment and standard streams, and the
 * signal mask and ignored signals that posix_spawn would give it. */
void weir_spec_set_directory(WeirSpec *spec, const char *directory);
void weir_spec_set_environment(WeirSpec *spec, const char *const *environment);
/* -1 keeps the caller's stream. The caller may close the descriptors once the run has started. */
void weir_spec_set_streams(WeirSpec *spec, int input, int output, int errors);
/* Also pass on every other descriptor that is not close-on-exec. Default: false. */
void weir_spec_set_inherit_descriptors(WeirSpec *spec, bool inherit);
/* Kill the tree after this long. Default: 0, no limit. */
void weir_spec_set_timeout(WeirSpec *spec, double seconds);
/* How long children may outlive the command before they are killed. Default: 1. */
void weir_spec_set_grace(WeirSpec *spec, double seconds);
/* false leaves everything but the command's own process out of the report. Default: true. */
void weir_spec_set_report_children(WeirSpec *spec, bool report);
/* Whether a process logs its own reads and probes, which is much faster than trapping them. A
 * hostile program could then keep them out of the report, but gains no right. It has no effect
 * where a policy needs those calls trapped. Default: true without a policy, false with one. */
void weir_spec_set_observer(WeirSpec *spec, bool observe);
/* Leaves a path, and all below it, out of the report. It need not exist. */
void weir_spec_exclude(WeirSpec *spec, const char *path);
/* A child whose program is called name, and whose command line contains text (if not NULL), is
 * not observed, waited for or killed. Nor are its descendants. */
void weir_spec_spare(WeirSpec *spec, const char *name, const char *text, bool ignore_case);
/* Confines the run. Default: NULL, only watch. */
void weir_spec_set_policy(WeirSpec *spec, const WeirPolicy *policy, WeirMode mode);
/* Whether the event handler sees to questions. If not, nobody is asked. Default: false. */
void weir_spec_set_asking(WeirSpec *spec, bool asking);
/* For wrappers that a shell runs as a job: when the command stops, the calling process is sent the
 * same signal, and SIGCONT when it goes on. A caller that should stop only then blocks SIGTSTP,
 * SIGTTIN and SIGTTOU once the run has started; the library lets that one through. Default: false.
 */
void weir_spec_set_job_control(WeirSpec *spec, bool mirror);
/* The weir-supervisor program. Default: beside the shared library, else where it was installed. */
void weir_spec_set_supervisor(WeirSpec *spec, const char *path);
/* handler is called from within weir_run_start, weir_run_poll and weir_run_wait, in the order in
 * which things happened. It may call weir_run_cancel. */
void weir_spec_on_event(WeirSpec *spec, WeirEventHandler *handler, void *data);

/* Any of these runs the command under weir's engine, and fills the report's flows. With none but
 * the first, only what the program itself marks is tainted. Default: origins, and no pointers. */
void weir_spec_follow_taint(WeirSpec *spec, bool origins, bool pointers);
/* Origins are never widened to save time, however scattered they are. Default: false. */
void weir_spec_keep_origins_exact(WeirSpec *spec, bool exact);
/* A length of 0 is "to the end". A relative path starts at the caller's directory. One that has
 * *, ? or [ and names no file is a pattern, which also covers files that appear later. */
void weir_spec_taint_file(WeirSpec *spec, const char *path, uint64_t start, uint64_t length);
void weir_spec_taint_stdin(WeirSpec *spec);
void weir_spec_taint_network(WeirSpec *spec);
/* The command's own arguments from argv[1] on, and the value of one of its variables. */
void weir_spec_taint_arguments(WeirSpec *spec);
void weir_spec_taint_variable(WeirSpec *spec, const char *name);

/* Running */

typedef struct WeirRun WeirRun;

/* Returns once the command is executing. The run then goes on whether or not the caller attends to
 * it, and dies if the calling process does. */
WeirRun *weir_run_start(const WeirSpec *spec, WeirError **error);

/* Blocks until the tree has ended. A command that fails is no error: see weir_report_outcome. */
bool weir_run_wait(WeirRun *run, WeirError **error);

/* For event loops: whenever the descriptor is readable, call weir_run_poll. It never blocks, and
 * returns true once the run is over; weir_run_wait then gives the result. */
int weir_run_descriptor(const WeirRun *run);
bool weir_run_poll(WeirRun *run);

/* Kills the tree. Safe from any thread and from a signal handler, until weir_run_free. */
void weir_run_cancel(WeirRun *run);
/* Sends a signal to the command's own process. As safe as weir_run_cancel. */
void weir_run_signal(WeirRun *run, int number);

/* Answers a question, unless it has been withdrawn. As safe as weir_run_cancel. */
void weir_run_answer(WeirRun *run, uint32_t question, WeirAnswer answer, bool whole_folder);
/* Stops the whole tree until that question is closed, so that the terminal can be used for it.
 * WEIR_EVENT_HELD or WEIR_EVENT_NOT_HELD follows. As safe as weir_run_cancel. */
void weir_run_hold(WeirRun *run, uint32_t question);

/* This will never grow. */
typedef struct {
    uint64_t bytes_tainted; /* of input */
    uint64_t bytes_written; /* of tainted output */
} WeirProgress;

/* All zero unless the run follows taint. Safe from any thread, until weir_run_free. */
WeirProgress weir_run_progress(const WeirRun *run);

/* The report so far, which is whole after weir_run_wait. It belongs to the run. */
const WeirReport *weir_run_report(WeirRun *run);

/* Cancels the run if it is still going. */
void weir_run_free(WeirRun *run);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
