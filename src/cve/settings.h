/* config.json, with the command line's options over it. */
#pragma once

#include "cve/document.h"

typedef enum {
    PLACE_ENTRIES,
    PLACE_SOURCES,
    PLACE_RESULTS,
    PLACE_REPORTS,
    PLACE_EXPORT,
    PLACE_ARCHIVE, /* a URL, unlike the others */
    PLACES,
} Place;

enum { DEFAULT_TIMEOUT_MS = 30 * 60 * 1000 };

typedef struct {
    char *file; /* NULL if there is none */
    char *root;
    char *places[PLACES];       /* absolute */
    json_object *tools;         /* each as the schema wants it, with its timeout */
    json_object *invalid_tools; /* the ids of those that were left out, as keys */
    bool lenient;               /* data that fails its schema is used */
    Say *say;
} Settings;

/* file may be NULL, for ./config.json if that exists. */
Settings *settings_load(const char *file, Say *say, WeirError **error);
/* From a config that has been read already. name is for messages. */
Settings *settings_from_json(json_object *config, const char *name, Say *say, WeirError **error);
void settings_free(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)

const char *settings_key(Place place);
void settings_set_place(Settings *settings, Place place, const char *path);
/* Filled in, as drivers get it. Any thread may call this. */
json_object *settings_to_json(const Settings *settings);

/* Sets one tool in a config file, which is made if need be, and keeps the rest of its text. */
bool settings_write_tool(const char *file, const char *id, json_object *tool, WeirError **error);
