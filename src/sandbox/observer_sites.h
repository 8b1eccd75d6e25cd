/* Finding libc's system call instructions, and making the jumps that lead around them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { JUMP_BYTES = 5, SYSCALL_BYTES = 2, MOST_LEAD_BYTES = 16, TRAMPOLINE_BYTES = 32 };

/* The instructions that lead up to a syscall. The first is as long as the jump that replaces it, so
 * no branch can land inside that jump. The others, and the syscall, stay as they are. */
typedef struct {
    uint32_t offset;
    uint8_t length;
    uint8_t lead[MOST_LEAD_BYTES];
} Site;

/* The sites of a known form whose call the observer might make, as an array of Site. */
GArray *sites_find(const uint8_t *code, size_t size);

typedef struct {
    uint8_t jump[JUMP_BYTES];
    uint8_t trampoline[TRAMPOLINE_BYTES];
} Redirection;

/* For a site at the address from, by way of a trampoline at via. False if they are too far apart.
 */
bool sites_redirect(const Site *site, uint64_t from, uint64_t via, uint64_t to, Redirection *made);

/* Where in libc a thread would be that is at this offset in the trampoline at via. */
uint64_t sites_retrace(const uint8_t *trampoline, uint64_t via, size_t offset);
