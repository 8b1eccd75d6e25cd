/* The files of a hunt: its seeds, its own folder, and the queues of AFL++ beside that. The caller
 * does the locking. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef struct HuntFolder HuntFolder;

typedef enum { SHELF_QUEUE, SHELF_FINDINGS, SHELF_HANGS, SHELF_COUNT } Shelf;

typedef struct {
    char *path;
    GBytes *bytes;
} InputFile;

InputFile *input_file_new(const char *path, GBytes *bytes);
void input_file_free(void *data);

/* Of InputFile, by name: the file at path, or those at any depth below it but for the folder
 * skipped. Adds a sentence to notes for what it leaves out, and fails if that is all. */
GPtrArray *seeds_read(const char *path, const char *skipped, GPtrArray *notes, WeirError **error);
/* The ending that all their names have, such as ".gz", or NULL. */
const char *seeds_suffix(const GPtrArray *seeds);

/* Makes the folder, or takes up an earlier hunt's, and keeps other hunts out of it. */
HuntFolder *hunt_folder_open(const char *path, const char *suffix, WeirError **error);
void hunt_folder_free(HuntFolder *folder);

/* Of InputFile. */
const GPtrArray *hunt_folder_files(const HuntFolder *folder, Shelf shelf);
/* The file that holds bytes, which is written unless the shelf has one. maker goes into the name
 * of a file in the queue. */
const char *hunt_folder_keep(HuntFolder *folder, Shelf shelf, GBytes *bytes, const char *maker,
                             WeirError **error);
bool hunt_folder_save_report(const HuntFolder *folder, const WeirReport *report, WeirError **error);

/* Of InputFile: what AFL++ has added to its queues since the last call. Needs no lock. */
GPtrArray *hunt_folder_imports(HuntFolder *folder);
