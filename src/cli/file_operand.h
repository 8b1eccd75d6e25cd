/* PATH[:START[:LENGTH]], where the path may have colons of its own. */
#pragma once

#include "cli/cli.h"

typedef struct {
    char *path;
    uint64_t start;
    uint64_t length; /* 0 is "to the end" */
} FileOperand;

/* False after printing what is wrong. A path that is missing is left for the library to find. */
bool file_operand_parse(const Usage *usage, const char *text, FileOperand *operand);

static inline void file_operand_clear(FileOperand *operand)
{
    g_free(operand->path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileOperand, file_operand_clear)
