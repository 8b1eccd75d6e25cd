/* The code of a traced process, as it stands at the point that the decoding has reached. */
#pragma once

#include <glib.h>

#include "record/libipt.h"

typedef struct Code Code;

typedef struct {
    uint8_t size;  /* 0 if there is no instruction to be read */
    uint8_t class; /* an enum pt_insn_class */
    bool indirect; /* a jump or a call */
} Instruction;

Code *code_new(WeirError **error);
void code_free(Code *code);

/* Replaces whatever was there. Returns why it cannot, or NULL. */
const char *code_put(Code *code, uint64_t address, const uint8_t *bytes, size_t size);

/* Returns how many bytes there were before the first gap. */
size_t code_read(const Code *code, uint64_t address, void *buffer, size_t size);

/* For a decoder, until the next code_put. NULL if libipt will not take it. */
struct pt_image *code_image(Code *code);

/* How instructions are to be read from now on. Default: 64-bit. */
void code_set_mode(Code *code, enum pt_exec_mode mode);
Instruction code_inspect(Code *code, uint64_t address);
