/* Reading a recording's directory, as docs/recording-format.md describes it. It may come from a
 * stranger: no name in it leads outside, and every size has a limit. */
#pragma once

#include <glib.h>
#include <sys/stat.h>

#include "weir/weir.h"

typedef enum {
    STREAM_FILE,
    STREAM_PIPE,
    STREAM_TERMINAL,
    STREAM_NULL,
    STREAM_SOCKET,
    STREAM_OTHER,
    STREAM_CLOSED,
} StreamKind;

typedef struct {
    uint64_t size;
    uint64_t repeats;
} Reads;

typedef struct {
    StreamKind kind;
    struct stat status; /* a mode of 0 if it is not known */
    char *path;         /* these two may be NULL */
    char *data;
    uint64_t offset;
    unsigned short rows;
    unsigned short columns;
    GArray *reads; /* or NULL */
} RecordedStream;

typedef struct {
    char *name;
    char *path;  /* NULL in a recording of ARCUS's */
    char *trace; /* from the directory; NULL if there is none */
    size_t threads;
} RecordedImage;

typedef struct {
    char *directory;
    int fd;
    GPtrArray *images;  /* the main one is first */
    GHashTable *stored; /* the name of each path's content; made on first use */
    bool is_weirs;
    bool complete;
    GStrv incomplete; /* or NULL */

    /* The rest is known only of a complete recording of weir's. */
    char *program;
    GStrv argv;
    GStrv environment;
    char *cwd;
    pid_t parent; /* or 0 */
    uid_t uid;
    GArray *groups; /* of gid_t; the main one is first */
    mode_t umask;
    WeirExit exit;
    RecordedStream streams[3];
    bool has_snapshot_address;
    uint64_t snapshot_address;
    bool snapshot_api;
} Recording;

/* At the top of the directory. Ends with NULL. */
extern const char *const recording_json_files[];

Recording *recording_open(const char *directory, WeirError **error);
/* Without reading weir.json, for one whose files alone are wanted. */
Recording *recording_open_files(const char *directory, WeirError **error);
void recording_free(Recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)

/* A regular file below the directory, or -1. */
int recording_open_file(const Recording *recording, const char *name, WeirError **error);
/* The saved copy of a file that was mapped at base, or -1. */
int recording_open_mapped(Recording *recording, const char *path, uint64_t base);
/* Opens for reading what an O_PATH descriptor pins, if that is a regular file. Closes the pin. */
int recording_open_regular(int pin);

typedef enum { INPUT_FILE, INPUT_DIRECTORY, INPUT_LINK, INPUT_SPECIAL, INPUT_ABSENT } InputType;

typedef struct {
    char *name;
    uint64_t inode;
    uint8_t type; /* as in getdents */
} RecordedEntry;

typedef struct {
    char *path; /* absolute, without "." or ".." */
    InputType type;
    struct stat status;
    char *data; /* these four may be NULL */
    char *left_out;
    char *target;
    GArray *entries;
} RecordedInput;

/* Returns false after setting the error. */
typedef bool InputTaker(const RecordedInput *input, void *data, WeirError **error);
bool recording_read_inputs(const Recording *recording, InputTaker *taker, void *data,
                           WeirError **error);
