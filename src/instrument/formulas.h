/* The formulas of one run, as read from its journal. */
#pragma once

#include <glib.h>

#include "instrument/walk.h"
#include "report/solving.h"

typedef struct {
    const char *module; /* NULL for generated code */
    uint64_t offset;
} CodePlace;

typedef struct {
    CodePlace place;
    CodePlace caller; /* if place is in the C runtime: the call that led there; else all zero */
    uint64_t key;     /* the same in every run of the program */
} FormulaSite;

/* The nodes of all processes are numbered together, from 1, and are well formed. An event's site is
 * an index in sites. */
typedef struct {
    GArray *nodes;    /* of FormulaNode */
    GArray *varying;  /* of uint64_t: for each node, the bits that may depend on the input */
    GArray *tables;   /* of uint64_t, FORMULA_TABLE_SIZE for each, from table 0 */
    GArray *events;   /* of FormulaEvent, in the order of the run */
    GArray *sites;    /* of FormulaSite */
    GArray *concrete; /* of Concrete: the operations that had no formula, most frequent first */
    GStringChunk *strings;
    bool capped;  /* the engine reached its cap on memory, and later values are concrete */
    bool damaged; /* some records made no sense, and were left out */
} Formulas;

/* Copies what it needs, so the journal may be reused. */
Formulas *formulas_read(Walk *walk);
void formulas_free(Formulas *formulas);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Formulas, formulas_free)
