#include "sandbox/observer_sites.h"

#include <string.h>

#include "sandbox/observer_calls.h"

enum { MOV_EAX = 0xb8, MOV_EDX = 0xba, MOV_ESI = 0xbe, MOV_EDI = 0xbf, JMP = 0xe9, LEA_BYTES = 7 };

static const uint8_t SYSCALL[SYSCALL_BYTES] = {0x0f, 0x05};

/* Where the call's number is a variable. Each is the end of one function, up to its syscall. */
static const char *const GENERIC_FORMS[] = {
    /* syscall(3): mov %r8,%r10; mov %r9,%r8; mov 8(%rsp),%r9 */
    "\x4d\x89\xc2\x4d\x89\xc8\x4c\x8b\x4c\x24\x08",
    /* a cancellation point of musl: mov 16(%rsp),%r9; mov %r11,8(%rsp) */
    "\x4c\x8b\x4c\x24\x10\x4c\x89\x5c\x24\x08",
};

/* The length of a move of a constant or a register into a register, or 0. */
static size_t move_length(const uint8_t *code)
{
    if (code[0] == MOV_EDX || code[0] == MOV_ESI || code[0] == MOV_EDI)
        return 5;
    return (code[0] & 0xfa) == 0x48 && code[1] == 0x89 && code[2] >= 0xc0 ? 3 : 0;
}

/* mov $NUMBER,%eax, and then only moves. After a prefix, the same bytes would load r8d or ax. */
static bool is_numbered_lead(const uint8_t *lead, const uint8_t *call)
{
    uint32_t number = 0;
    const uint8_t *at = lead + JUMP_BYTES;

    memcpy(&number, lead + 1, sizeof number);
    if (lead[0] != MOV_EAX || (lead[-1] & 0xf0) == 0x40 || lead[-1] == 0x66 ||
        observer_shape(number).kind == SHAPE_NONE)
        return false;
    while (at < call && move_length(at))
        at += move_length(at);
    return at == call;
}

static size_t lead_length(const uint8_t *call)
{
    for (size_t i = 0; i < G_N_ELEMENTS(GENERIC_FORMS); i++) {
        size_t length = strlen(GENERIC_FORMS[i]);
        if (memcmp(call - length, GENERIC_FORMS[i], length) == 0)
            return JUMP_BYTES;
    }
    for (size_t length = JUMP_BYTES; length <= MOST_LEAD_BYTES; length++) {
        if (is_numbered_lead(call - length, call))
            return length;
    }
    return 0;
}

GArray *sites_find(const uint8_t *code, size_t size)
{
    GArray *sites = g_array_new(false, false, sizeof(Site));

    /* The second byte is the rarer. */
    for (size_t at = MOST_LEAD_BYTES + SYSCALL_BYTES; at < size; at++) {
        const uint8_t *second = memchr(code + at, SYSCALL[1], size - at);
        if (!second)
            break;
        at = second - code;

        const uint8_t *call = second - 1;
        Site site = {.length = *call == SYSCALL[0] ? lead_length(call) : 0};
        if (site.length == 0)
            continue;
        site.offset = call - site.length - code;
        memcpy(site.lead, call - site.length, site.length);
        g_array_append_val(sites, site);
    }
    return sites;
}

/* Ends an instruction, whose end is at the address next, with the distance to target. */
static bool put_distance(uint8_t *field, uint64_t next, uint64_t target)
{
    int32_t distance = (int32_t)(target - next);

    memcpy(field, &distance, sizeof distance);
    return next + distance == target;
}

/* A trampoline is the lead, lea SYSCALL(%rip),%rcx and a jump. Its last byte is the lead's length.
 */
bool sites_redirect(const Site *site, uint64_t from, uint64_t via, uint64_t to, Redirection *made)
{
    static const uint8_t tail[LEA_BYTES + JUMP_BYTES] = {0x48, 0x8d, 0x0d, [LEA_BYTES] = JMP};
    uint8_t *lea = made->trampoline + site->length;

    *made = (Redirection){.jump = {JMP}, .trampoline = {[TRAMPOLINE_BYTES - 1] = site->length}};
    memcpy(made->trampoline, site->lead, site->length);
    memcpy(lea, tail, sizeof tail);
    return put_distance(made->jump + 1, from + JUMP_BYTES, via) &&
           put_distance(lea + 3, via + site->length + LEA_BYTES, from + site->length) &&
           put_distance(lea + LEA_BYTES + 1, via + site->length + sizeof tail, to);
}

uint64_t sites_retrace(const uint8_t *trampoline, uint64_t via, size_t offset)
{
    size_t length = MIN(trampoline[TRAMPOLINE_BYTES - 1], MOST_LEAD_BYTES);
    int32_t distance = 0;

    memcpy(&distance, trampoline + length + 3, sizeof distance);
    return via + LEA_BYTES + distance + MIN(offset, length);
}
