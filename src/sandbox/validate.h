/* What the kernel checks in a call's arguments before it looks any path up. */
#pragma once

#include "sandbox/operands.h"

/* Each returns 0 or the errno negated. This one needs only operands->how. */
int validate_arguments(const Call *call, const Operands *operands);

/* A descriptor that stands in for the path must not be an O_PATH one. */
int validate_descriptor(const Call *call, const Operands *operands);

/* openat2's RESOLVE_ bits. file is what weir's own walk found. */
int validate_restrictions(const Call *call, const Operands *operands, const Resolved *file);
