/* The arguments that the calls on extended attributes share. Failures are as call_read's. */
#pragma once

#include <linux/limits.h>

#include "sandbox/call.h"

typedef struct {
    uint64_t value;
    uint32_t size;
    uint32_t flags;
} XattrArguments;

static inline int xattr_read_name(const Call *call, uint64_t address, char *name)
{
    int failure = call_read_string(call, address, name, XATTR_NAME_MAX + 1);

    return failure == -ENAMETOOLONG ? -ERANGE : failure;
}

static inline int xattr_read_arguments(const Call *call, uint64_t address, uint64_t size,
                                       XattrArguments *arguments)
{
    return size < sizeof *arguments ? -EINVAL
                                    : call_read(call, address, arguments, sizeof *arguments);
}
