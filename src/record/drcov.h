/* The set of basic blocks that ran, as DynamoRIO's drcov file of version 2. */
#pragma once

#include <stdio.h>

#include "record/decoder.h"

typedef struct Drcov Drcov;

Drcov *drcov_new(void);
void drcov_free(Drcov *drcov);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Drcov, drcov_free)

/* Before the steps of each trace. A file that several of them map is one module. */
void drcov_begin(Drcov *drcov, const Decoder *decoder);
void drcov_take(Drcov *drcov, const Step *step);

/* Whether some code lay in no file, or past the format's limits, and so is left out. */
bool drcov_is_partial(const Drcov *drcov);
void drcov_write(const Drcov *drcov, FILE *stream);
