/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The trace's buffer. Valgrind's own messages pass through here too, so they come in their place
 * and between lines.
 */
#include "trace_log.h"

#include <pub_tool_deduppoolalloc.h>

#include "trace.h"

#define FLUSH_SIZE (64U << 10)
#define TEXT_LIMIT 1024U
/* More than a line can take: it holds at most two texts, in which a byte grows to four. */
#define LINE_ROOM (16 * TEXT_LIMIT)
/* The most that a pipe takes in one piece when several processes write to it. */
#define PIPE_PIECE 4096U

/* The start of the core's OutputSink. The descriptor is negative for a silenced child. */
extern struct {
    Int fd;
} VG_(log_output_sink);

static HChar buffer[FLUSH_SIZE + LINE_ROOM];
static HChar *lines_end = buffer;
static HChar *cursor = buffer;
static SizeT piece_size = sizeof buffer;
static bool coloured;
static bool log_muted;

// NOLINTBEGIN(bugprone-reserved-identifier)
WRAPPER(Int, vgPlain_write, Int fd, const void *bytes, Int count)
{
    if (fd == VG_(log_output_sink).fd) {
        if (log_muted)
            return count;
        trace_flush();
    }
    return __real_vgPlain_write(fd, bytes, count);
}
// NOLINTEND(bugprone-reserved-identifier)

void log_mute(bool muted)
{
    log_muted = muted;
}

void trace_log_start(void)
{
    Int fd = VG_(log_output_sink).fd;
    struct vki_termios settings;
    struct vg_stat status;

    coloured =
        !VG_(getenv)("NO_COLOR") &&
        !sr_isError(VG_(do_syscall)(__NR_ioctl, fd, VKI_TCGETS, (UWord)&settings, 0, 0, 0, 0, 0));
    if (VG_(fstat)(fd, &status) == 0 && !VKI_S_ISREG(status.mode))
        piece_size = PIPE_PIECE;
}

/* Whole lines, up to piece_size unless the first is longer. */
static SizeT next_piece(const HChar *start)
{
    SizeT length = MIN((SizeT)(lines_end - start), piece_size);

    while (length && start[length - 1] != '\n')
        length--;
    return length ? length : (SizeT)(lines_end - start);
}

void trace_flush(void)
{
    Int fd = VG_(log_output_sink).fd;
    const HChar *start = buffer;

    while (start < lines_end && fd >= 0) {
        Int written = __real_vgPlain_write(fd, start, next_piece(start));

        /* The log may share its open file with the program, which can make that non-blocking. */
        if (written == -VKI_EAGAIN)
            VG_(poll)(&(struct vki_pollfd){.fd = fd, .events = 4 /* POLLOUT */}, 1, -1);
        else if (written > 0)
            start += written;
        else if (written != -VKI_EINTR)
            break;
    }
    VG_(memmove)(buffer, lines_end, cursor - lines_end);
    cursor -= lines_end - buffer;
    lines_end = buffer;
}

void end_line(void)
{
    *cursor++ = '\n';
    lines_end = cursor;
    if (cursor >= buffer + FLUSH_SIZE)
        trace_flush();
}

void put_text(const HChar *text)
{
    HChar *end = cursor;

    while (*text)
        *end++ = *text++;
    cursor = end;
}

void put_decimal(ULong number)
{
    HChar digits[21];
    HChar *first = digits + sizeof digits - 1;

    *first = '\0';
    do {
        *--first = '0' + number % 10;
        number /= 10;
    } while (number);
    put_text(first);
}

static HChar hex_digit(ULong number)
{
    return "0123456789abcdef"[number & 15];
}

void put_hex(ULong number)
{
    HChar *end = cursor;

    for (Int shift = (63 - __builtin_clzll(number | 1)) & ~3; shift >= 0; shift -= 4)
        *end++ = hex_digit(number >> shift);
    cursor = end;
}

void put_value(const UChar *bytes, UInt size)
{
    while (size > 1 && !bytes[size - 1])
        size--;
    put_text("0x");
    put_hex(bytes[--size]);
    while (size--) {
        *cursor++ = hex_digit(bytes[size] >> 4);
        *cursor++ = hex_digit(bytes[size]);
    }
}

void put_colour(Colour colour)
{
    if (!coloured)
        return;
    put_text("\033[");
    put_decimal(colour);
    put_text("m");
}

/* Controls, surrogates, and the characters that reorder or hide the text around them. */
static bool is_hidden(UInt character)
{
    static const UInt ranges[][2] = {
        {0, 0x1f},        {0x7f, 0x9f},       {0xad, 0xad},     {0x61c, 0x61c},   {0x180e, 0x180e},
        {0x200b, 0x200f}, {0x2028, 0x202e},   {0x2060, 0x206f}, {0xd800, 0xdfff}, {0xfeff, 0xfeff},
        {0xfff9, 0xfffb}, {0xe0000, 0xe007f}, {0x110000, ~0U},
    };

    for (UInt i = 0; i < COUNT_OF(ranges); i++)
        if (character >= ranges[i][0] && character <= ranges[i][1])
            return true;
    return false;
}

/* The length of the first character, if it is valid UTF-8 that shows as itself; else 0. */
static UInt visible_length(const UChar *text)
{
    static const UInt least[] = {0, 0, 0x80, 0x800, 0x10000};
    UInt length = __builtin_clz(~((UInt)text[0] << 24));
    UInt character = text[0] & (0x7f >> length);

    if (length == 1 || length > 4)
        return 0;
    for (UInt i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        character = character << 6 | (text[i] & 0x3f);
    }
    return character < least[length] || is_hidden(character) ? 0 : MAX(length, 1);
}

const HChar *printable(const HChar *text, bool one_word)
{
    static DedupPoolAlloc *copies;
    static HChar copy[4 * TEXT_LIMIT + 8];
    HChar *end = copy;
    const HChar *next = text;

    while (*next && next < text + TEXT_LIMIT) {
        UInt length = visible_length((const UChar *)next);
        bool ends_field = *next == '|' && (next == text || next[-1] == ' ');

        if (!length || ends_field || *next == '\\' || (one_word && *next == ' '))
            end += VG_(sprintf)(end, "\\x%02x", (UChar)*next++);
        else
            while (length--)
                *end++ = *next++;
    }
    VG_(strcpy)(end, *next ? "..." : "");
    if (!copies)
        copies = VG_(newDedupPA)(1 << 16, 1, VG_(malloc), "weir.printable", VG_(free));
    return VG_(allocEltDedupPA)(copies, VG_(strlen)(copy) + 1, copy);
}
