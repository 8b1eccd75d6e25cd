/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A process has one conduit for all its execs. It holds the path, the arguments and then the
 * variables, each in a room of its own, and counts the arguments as written.
 */
#include "bequests.h"

#include "kernel.h"
#include "outputs.h"
#include "shadow.h"

/* More than the kernel takes in one string. */
#define ROOM (1ULL << 18)

static const HChar *word_of(Addr list, ULong index)
{
    const Addr *entry = (const Addr *)list + index;

    return program_can_read((Addr)entry, sizeof *entry) && *entry ? program_string(*entry) : NULL;
}

static void leave(Conduit **conduit, ULong room, const HChar *text)
{
    SizeT length = text ? VG_(strnlen)(text, ROOM) : 0;

    if (!length || shadow_is_clean((Addr)text, length) ||
        (!*conduit && !(*conduit = conduit_make(HOP_ARGUMENT, VG_(getpid)()))))
        return;
    output_begin((Destination){.conduit = *conduit});
    output_memory(room * ROOM, (Addr)text, length);
    output_end();
}

void bequests_leave(Addr path, Addr arguments, Addr environment)
{
    Conduit *conduit = conduit_find(HOP_ARGUMENT, VG_(getpid)());
    const HChar *text;
    ULong count = 0;

    if (conduit)
        conduit_clear(conduit, (Span){0, NO_END});
    if (!shadow_awake || !conduits_of_all_kinds())
        return;

    leave(&conduit, 0, program_string(path));
    for (; (text = word_of(arguments, count)); count++)
        leave(&conduit, 1 + count, text);
    /* The kernel makes one up if there is none. */
    count = MAX(count, 1);
    for (ULong i = 0; (text = word_of(environment, i)); i++)
        leave(&conduit, 1 + count + i, text);
    if (conduit)
        conduit->written = count;
}

static void take(Conduit *conduit, ULong room, const HChar *text, HopKind kind)
{
    Span bytes = {room * ROOM, room * ROOM + VG_(strlen)(text)};

    for (Crossing crossing = {.conduit = conduit, .left = bytes, .kind = kind};
         crossing_next(&crossing);)
        piece_taint(&crossing.piece, (Addr)text + (crossing.piece.start - bytes.start));
}

void bequests_take(ThreadId thread)
{
    Conduit *conduit = conduit_find(HOP_ARGUMENT, VG_(getpid)());
    const UWord *stack = (const UWord *)VG_(get_SP)(thread);

    if (!conduit || !conduit->tainted_end || conduit->written > stack[0])
        return;

    /* For a script, the kernel puts its path in place of the first word, and the interpreter's own
     * words before that. */
    ULong count = conduit->written;
    UWord added = stack[0] - count;
    const HChar *const *words = (const HChar *const *)stack + 1 + added;

    conduit_catch_up(conduit, 0);
    for (ULong i = 0; i < count; i++)
        take(conduit, added && !i ? 0 : 1 + i, words[i], HOP_ARGUMENT);
    for (ULong i = count + 1; words[i]; i++)
        take(conduit, i, words[i], HOP_ENVIRONMENT);
    conduit_rest(conduit);
}
