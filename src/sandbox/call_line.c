#include "sandbox/call_line.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <linux/net.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/user.h>

#include "policy/call_definitions.h"
#include "sandbox/sockets.h"

#define FAULT "<fault>"
#define CUT "..."

enum { LONGEST_LIST_BYTES = 256 * 1024, MESSAGE_WORDS = 8 };

typedef struct {
    Call *call;
    GString *text;
    size_t string_length;
    bool keeps;
    bool hidden;
} Line;

static const CallDefinition *find_definition(const Notation *notation, Abi abi, uint32_t number)
{
    return abi == ABI_X86_64 ? g_hash_table_lookup(notation->definitions, GUINT_TO_POINTER(number))
                             : NULL;
}

/* Returns the types of the arguments, or NULL if the call has no name. */
static const char *append_start(GString *text, const Notation *notation, Abi abi, uint32_t number)
{
    const CallDefinition *given =
        notation->definitions ? find_definition(notation, abi, number) : NULL;
    const CallShape *own = notation->definitions ? NULL : call_shape_find(abi, number);

    if (!given && !own) {
        g_string_append_printf(text, "%s(%" PRIu32, abi == ABI_I386 ? "syscall32" : "syscall",
                               number);
        return NULL;
    }
    g_string_append_c(g_string_append(text, given ? given->name : own->name), '(');
    return given ? given->types : own->types;
}

GString *call_line_start(const Notation *notation, Abi abi, uint32_t number)
{
    GString *text = g_string_new(NULL);

    return append_start(text, notation, abi, number) ? text : g_string_append(text, ", 0x");
}

bool call_line_is_opaque(const Notation *notation, Abi abi, uint32_t number)
{
    return abi == ABI_I386 &&
           (notation->definitions || number == I386_IPC || !call_shape_find(abi, number));
}

static bool peek(Line *line, uint64_t address, void *buffer, size_t size)
{
    int failure = call_read(line->call, address, buffer, size);

    line->hidden |= failure == -EACCES;
    return !failure;
}

static void keep(Line *line, uint64_t address, const void *bytes, size_t size)
{
    if (line->keeps)
        snapshot_keep(&line->call->judged, address, bytes, size);
}

static bool take(Line *line, uint64_t address, void *buffer, size_t size)
{
    bool readable = peek(line, address, buffer, size);

    keep(line, address, readable ? buffer : NULL, size);
    return readable;
}

static bool take_word(Line *line, uint64_t address, size_t index, uint64_t *word)
{
    size_t size = word_bytes(line->call);

    *word = 0;
    return take(line, address + index * size, word, size);
}

static void append_escaped(GString *text, const char *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = bytes[i];
        if (byte == '\\' || byte == '"')
            g_string_append_c(g_string_append_c(text, '\\'), byte);
        else if (byte == '\n' || byte == '\t')
            g_string_append(text, byte == '\n' ? "\\n" : "\\t");
        else if (g_ascii_isprint(byte))
            g_string_append_c(text, byte);
        else
            g_string_append_printf(text, "\\x%02x", byte);
    }
}

/* Up to limit bytes, in quotes. Returns whether it showed that many. */
static bool append_quoted(Line *line, uint64_t address, size_t limit, bool ends_at_nul)
{
    char bytes[PAGE_SIZE];
    size_t start = line->text->len;
    size_t done = 0;

    g_string_append_c(line->text, '"');
    while (done < limit) {
        size_t length = MIN(limit - done, snapshot_step(address + done, done));
        if (!peek(line, address + done, bytes, length)) {
            keep(line, address + done, NULL, 1);
            if (done > 0)
                break;
            g_string_append(g_string_truncate(line->text, start), FAULT);
            return false;
        }

        size_t shown = ends_at_nul ? strnlen(bytes, length) : length;
        keep(line, address + done, bytes, MIN(shown + 1, length));
        append_escaped(line->text, bytes, shown);
        done += shown;
        if (shown < length)
            break;
    }
    g_string_append_c(line->text, '"');
    return done == limit;
}

static void append_string(Line *line, uint64_t address)
{
    if (append_quoted(line, address, line->string_length, true))
        g_string_append(line->text, CUT);
}

static void append_bytes(Line *line, uint64_t address, uint64_t count)
{
    if (append_quoted(line, address, MIN(count, line->string_length), false) &&
        count > line->string_length)
        g_string_append(line->text, CUT);
}

static void append_strings(Line *line, uint64_t address)
{
    /* The broker makes no exec, and there may be a great many. */
    line->keeps = false;
    g_string_append_c(line->text, '[');
    for (size_t i = 0;; i++) {
        uint64_t string = 0;
        bool readable = take_word(line, address, i, &string);
        if (readable && !string)
            break;

        g_string_append(line->text, i > 0 ? ", " : "");
        if (!readable || line->text->len > LONGEST_LIST_BYTES) {
            g_string_append(line->text, readable ? CUT : FAULT);
            break;
        }
        append_string(line, string);
    }
    g_string_append_c(line->text, ']');
    line->keeps = true;
}

static void append_open_how(Line *line, uint64_t address)
{
    struct open_how how;

    if (take(line, address, &how, sizeof how))
        g_string_append_printf(line->text, "{%llu, %llu, %llu}", how.flags, how.mode, how.resolve);
    else
        g_string_append(line->text, FAULT);
}

static void append_ip(GString *text, int family, const void *host, in_port_t port)
{
    char spelled[INET6_ADDRSTRLEN];

    inet_ntop(family, host, spelled, sizeof spelled);
    g_string_append_printf(text, family == AF_INET ? "\"%s:%u\"" : "\"[%s]:%u\"", spelled,
                           ntohs(port));
}

static void append_unix(GString *text, const char *name, size_t length)
{
    bool is_abstract = length > 0 && !name[0];

    g_string_append(text, is_abstract ? "\"@" : "\"");
    append_escaped(text, name + is_abstract, is_abstract ? length - 1 : strnlen(name, length));
    g_string_append_c(text, '"');
}

static void append_address(Line *line, uint64_t pointer, int length)
{
    enum { PATH_START = offsetof(struct sockaddr_un, sun_path), MAPPED_IPV4_START = 12 };
    Address address = {.storage = {0}};
    const struct in6_addr *ipv6 = &address.ipv6.sin6_addr;
    size_t size = CLAMP(length, 0, (int)sizeof address.storage);

    if (!pointer || !take(line, pointer, &address.storage, size)) {
        g_string_append(line->text, pointer ? FAULT : "NULL");
        return;
    }

    int family = address.any.sa_family;
    bool is_ipv6 = family == AF_INET6 && size >= offsetof(struct sockaddr_in6, sin6_scope_id);
    /* IPv4 takes an unspecified family as its own, and IPv6 can spell IPv4's addresses. */
    if ((family == AF_INET || (family == AF_UNSPEC && address.ipv4.sin_port)) &&
        size >= sizeof address.ipv4)
        append_ip(line->text, AF_INET, &address.ipv4.sin_addr, address.ipv4.sin_port);
    else if (is_ipv6 && IN6_IS_ADDR_V4MAPPED(ipv6))
        append_ip(line->text, AF_INET, &ipv6->s6_addr[MAPPED_IPV4_START], address.ipv6.sin6_port);
    else if (is_ipv6)
        append_ip(line->text, AF_INET6, ipv6, address.ipv6.sin6_port);
    else if (family == AF_UNIX && size >= PATH_START)
        append_unix(line->text, (const char *)&address.storage + PATH_START, size - PATH_START);
    else
        g_string_append_printf(line->text, "<family %d>", family);
}

static void append_message(Line *line, uint64_t pointer)
{
    uint64_t name = 0;
    uint64_t length = 0;

    if (!take_word(line, pointer, 0, &name) || !take_word(line, pointer, 1, &length)) {
        g_string_append(line->text, FAULT);
        return;
    }
    g_string_append_c(line->text, '{');
    append_address(line, name, (int)length);
    g_string_append_c(line->text, '}');
}

static void append_messages(Line *line, uint64_t pointer, uint32_t count)
{
    g_string_append_c(line->text, '[');
    for (size_t i = 0; i < MIN(count, MOST_MESSAGES); i++) {
        g_string_append(line->text, i > 0 ? ", " : "");
        append_message(line, pointer + i * MESSAGE_WORDS * word_bytes(line->call));
    }
    g_string_append_c(line->text, ']');
}

/* For the types that point at something to show. False for any other. */
static bool append_pointee(Line *line, char type, const uint64_t *values)
{
    if (type == TYPE_STRING)
        append_string(line, values[0]);
    else if (type == TYPE_BYTES)
        append_bytes(line, values[0], values[1]);
    else if (type == TYPE_STRINGS && values[0])
        append_strings(line, values[0]);
    else if (type == TYPE_OPEN_HOW)
        append_open_how(line, values[0]);
    else if (type == TYPE_ADDRESS)
        append_address(line, values[0], (int)values[1]);
    else if (type == TYPE_MESSAGE)
        append_message(line, values[0]);
    else if (type == TYPE_MESSAGES)
        append_messages(line, values[0], values[1]);
    else
        return false;
    return true;
}

/* By hand, since printf would take longer than the rest of the line. */
static void append_digits(GString *text, uint64_t value, unsigned base)
{
    char digits[sizeof "18446744073709551615"] = "";
    char *start = digits + sizeof digits - 1;

    do
        *--start = "0123456789abcdef"[value % base];
    while (value /= base);
    g_string_append(text, start);
}

static void append_signed(GString *text, int64_t value)
{
    append_digits(value < 0 ? g_string_append_c(text, '-') : text,
                  value < 0 ? -(uint64_t)value : (uint64_t)value, 10);
}

static void append_hex(GString *text, uint64_t value)
{
    append_digits(g_string_append(text, "0x"), value, 16);
}

static void append_register(GString *text, char type, uint64_t value, bool is_narrow)
{
    if (type == TYPE_INT || type == TYPE_LONG) {
        append_signed(text, type == TYPE_INT || is_narrow ? (int32_t)value : (int64_t)value);
    } else if (type == TYPE_UNSIGNED || type == TYPE_UNSIGNED_LONG) {
        append_digits(text, type == TYPE_UNSIGNED ? (uint32_t)value : value, 10);
    } else if (type == TYPE_UNKNOWN) {
        append_hex(g_string_append_c(text, '['), value);
        g_string_append_c(text, ']');
    } else if (value) {
        append_hex(text, value);
    } else {
        g_string_append(text, "NULL");
    }
}

static void append_arguments(Line *line, const char *types, const uint64_t *values)
{
    bool is_narrow = line->call->abi == ABI_I386;

    for (const char *type = types; *type; type++, values++) {
        g_string_append(line->text, type > types ? ", " : "");
        if (*type == TYPE_OFFSET) {
            append_signed(line->text, (int64_t)(values[0] | (is_narrow ? values[1] << 32 : 0)));
            values += is_narrow;
        } else if (!append_pointee(line, *type, values)) {
            append_register(line->text, *type, *values, is_narrow);
        }
    }
}

/* Gives the arguments of the call that a socketcall stands for, and returns that call's number on
 * x86-64. 0 if it stands for none. */
static uint32_t unpack_socketcall(Line *line, uint64_t *values)
{
    static const struct {
        uint32_t number;
        size_t count;
    } calls[] = {
        [SYS_SOCKET] = {SYS_socket, 3},
        [SYS_BIND] = {SYS_bind, 3},
        [SYS_CONNECT] = {SYS_connect, 3},
        [SYS_LISTEN] = {SYS_listen, 2},
        [SYS_ACCEPT] = {SYS_accept, 3},
        [SYS_GETSOCKNAME] = {SYS_getsockname, 3},
        [SYS_GETPEERNAME] = {SYS_getpeername, 3},
        [SYS_SOCKETPAIR] = {SYS_socketpair, 4},
        [SYS_SEND] = {SYS_sendto, 4},
        [SYS_RECV] = {SYS_recvfrom, 4},
        [SYS_SENDTO] = {SYS_sendto, 6},
        [SYS_RECVFROM] = {SYS_recvfrom, 6},
        [SYS_SHUTDOWN] = {SYS_shutdown, 2},
        [SYS_SETSOCKOPT] = {SYS_setsockopt, 5},
        [SYS_GETSOCKOPT] = {SYS_getsockopt, 5},
        [SYS_SENDMSG] = {SYS_sendmsg, 3},
        [SYS_RECVMSG] = {SYS_recvmsg, 3},
        [SYS_ACCEPT4] = {SYS_accept4, 4},
        [SYS_RECVMMSG] = {SYS_recvmmsg, 5},
        [SYS_SENDMMSG] = {SYS_sendmmsg, 4},
    };
    uint64_t which = line->call->arguments[0];
    uint32_t words[CALL_ARGUMENTS] = {0};

    if (which >= G_N_ELEMENTS(calls) ||
        !take(line, line->call->arguments[1], words, calls[which].count * sizeof *words))
        return 0;
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        values[i] = words[i];
    return calls[which].number;
}

char *call_line_render(const Notation *notation, Call *call, uint32_t number, bool *hidden)
{
    enum { USUAL_LINE_BYTES = 200 };
    Line line = {call, g_string_sized_new(USUAL_LINE_BYTES), notation->string_length, true, false};
    uint64_t unpacked[CALL_ARGUMENTS] = {0};
    uint32_t inner = !notation->definitions && call->abi == ABI_I386 && number == I386_SOCKETCALL
                         ? unpack_socketcall(&line, unpacked)
                         : 0;
    const char *types =
        append_start(line.text, notation, inner ? ABI_X86_64 : call->abi, inner ? inner : number);

    if (types)
        append_arguments(&line, types, inner ? unpacked : call->arguments);
    for (int i = 0; !types && i < CALL_ARGUMENTS; i++)
        append_hex(g_string_append(line.text, ", "), call->arguments[i]);
    *hidden = line.hidden;
    return g_string_free(g_string_append_c(line.text, ')'), false);
}
