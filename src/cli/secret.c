#include "cli/secret.h"

#include <errno.h>
#include <poll.h>
#include <sodium.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

#include "report/replace.h"

typedef enum { SPELLING_PLAIN, SPELLING_ENCODED, SPELLINGS } Spelling;

enum { ESCAPE_BYTES = 3, ALIGNMENT = 16, HASH_DIGITS = 2 * SIGNATURE_BYTES };

struct Secret {
    struct {
        uint8_t *bytes;
        size_t length;
    } as[SPELLINGS];
};

void *secret_allocate(size_t size)
{
    /* libsodium puts the block's end at a page's, so only a round size is aligned. */
    void *memory = sodium_init() < 0 ? NULL : sodium_malloc((size / ALIGNMENT + 1) * ALIGNMENT);

    if (!memory)
        g_error("no memory for a secret");
    return memory;
}

void secret_release(void *memory)
{
    if (memory)
        sodium_free(memory);
}

static Secret *secret_with_room(size_t length)
{
    Secret *secret = g_new0(Secret, 1);

    secret->as[SPELLING_PLAIN].bytes = secret_allocate(length);
    secret->as[SPELLING_ENCODED].bytes = secret_allocate(length * ESCAPE_BYTES);
    return secret;
}

static void append(Secret *secret, Spelling spelling, uint8_t byte)
{
    secret->as[spelling].bytes[secret->as[spelling].length++] = byte;
}

Secret *secret_new(const void *bytes, size_t length)
{
    static const char digits[] = "0123456789ABCDEF";
    Secret *secret = secret_with_room(length);

    for (size_t i = 0; i < length; i++) {
        uint8_t byte = ((const uint8_t *)bytes)[i];
        append(secret, SPELLING_PLAIN, byte);
        if (byte == '%' || byte == '\r' || byte == '\n') {
            append(secret, SPELLING_ENCODED, '%');
            append(secret, SPELLING_ENCODED, digits[byte / 16]);
            byte = digits[byte % 16];
        }
        append(secret, SPELLING_ENCODED, byte);
    }
    return secret;
}

Secret *secret_decode(const char *text, size_t length)
{
    g_autoptr(Secret) secret = secret_with_room(length);

    for (size_t i = 0; i < length; i++)
        append(secret, SPELLING_ENCODED, text[i]);
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = text[i];
        if (byte == '%') {
            if (length - i < ESCAPE_BYTES ||
                sodium_hex2bin(&byte, 1, text + i + 1, 2, NULL, NULL, NULL) != 0)
                return NULL;
            i += ESCAPE_BYTES - 1;
        }
        append(secret, SPELLING_PLAIN, byte);
    }
    return g_steal_pointer(&secret);
}

void secret_free(Secret *secret)
{
    for (int i = 0; secret && i < SPELLINGS; i++)
        secret_release(secret->as[i].bytes);
    g_free(secret);
}

bool secret_is_empty(const Secret *secret)
{
    return secret->as[SPELLING_PLAIN].length == 0;
}

static ssize_t read_byte(int descriptor, int cancel, char *byte)
{
    struct pollfd sources[] = {{descriptor, POLLIN, 0}, {cancel, POLLIN, 0}};

    for (;;) {
        if (TEMP_FAILURE_RETRY(poll(sources, G_N_ELEMENTS(sources), -1)) < 0)
            return -1;
        if (sources[1].revents) {
            errno = ECANCELED;
            return -1;
        }
        ssize_t count = read(descriptor, byte, 1);
        if (count >= 0 || (errno != EINTR && errno != EAGAIN))
            return count;
    }
}

/* At a terminal, whose modes are given, only Enter completes the line. */
static Secret *read_line(int descriptor, int cancel, const struct termios *modes)
{
    char *line = secret_allocate(SECRET_MOST_BYTES + 1);
    int failure = EMSGSIZE;
    size_t length = 0;

    for (; length <= SECRET_MOST_BYTES; length++) {
        ssize_t count = read_byte(descriptor, cancel, line + length);
        if (count < 0)
            failure = errno;
        else if (modes && (count == 0 || (cc_t)line[length] == modes->c_cc[VEOL]))
            failure = ECANCELED;
        else if (count == 0 || line[length] == '\n')
            failure = 0;
        else
            continue;
        break;
    }
    if (!failure && length > 0 && line[length - 1] == '\r')
        length--;

    static const char mark[] = "\xef\xbb\xbf";
    size_t start =
        length >= strlen(mark) && memcmp(line, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    Secret *secret = failure ? NULL : secret_new(line + start, length - start);
    secret_release(line);
    errno = failure;
    return secret;
}

Secret *secret_read_line(int descriptor)
{
    return read_line(descriptor, -1, NULL);
}

Secret *secret_read_terminal(int terminal, const char *prompt, int cancel)
{
    struct termios saved;
    if (tcgetattr(terminal, &saved) != 0)
        return NULL;

    /* Ctrl-C ends the line instead of the process, which would leave the echo off. */
    struct termios silent = saved;
    silent.c_lflag = (saved.c_lflag | ICANON) & ~(tcflag_t)(ECHO | ECHONL | ISIG);
    silent.c_iflag = (saved.c_iflag | ICRNL) & ~(tcflag_t)(IGNCR | INLCR);
    silent.c_cc[VEOL] = saved.c_cc[VINTR];
    if (tcsetattr(terminal, TCSAFLUSH, &silent) != 0)
        return NULL;

    dprintf(terminal, "%s", prompt);
    Secret *secret = read_line(terminal, cancel, &silent);
    tcsetattr(terminal, TCSAFLUSH, &saved);
    dprintf(terminal, "\n");
    return secret;
}

static void authenticate(const Secret *key, Spelling spelling, const void *message, size_t length,
                         uint8_t code[SIGNATURE_BYTES])
{
    crypto_auth_hmacsha512_state *state = secret_allocate(sizeof *state);

    crypto_auth_hmacsha512_init(state, key->as[spelling].bytes, key->as[spelling].length);
    crypto_auth_hmacsha512_update(state, message, length);
    crypto_auth_hmacsha512_final(state, code);
    secret_release(state);
}

static bool is_authentic(const Secret *key, const void *message, size_t length,
                         const uint8_t expected[SIGNATURE_BYTES])
{
    uint8_t code[SIGNATURE_BYTES];
    bool matches = false;

    for (Spelling spelling = 0; spelling < SPELLINGS; spelling++) {
        authenticate(key, spelling, message, length, code);
        matches |= crypto_verify_64(code, expected) == 0;
    }
    sodium_memzero(code, sizeof code);
    return matches;
}

char *secret_hash_password(const Secret *key, const Secret *password)
{
    uint8_t code[SIGNATURE_BYTES];

    authenticate(key, SPELLING_PLAIN, password->as[SPELLING_PLAIN].bytes,
                 password->as[SPELLING_PLAIN].length, code);
    return sodium_bin2hex(g_malloc(HASH_DIGITS + 1), HASH_DIGITS + 1, code, sizeof code);
}

bool secret_verify(const Secret *key, GBytes *bytes, const uint8_t signature[SIGNATURE_BYTES])
{
    return is_authentic(key, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), signature);
}

bool secret_is_password(const Secret *key, const Secret *password, const char *hash)
{
    uint8_t expected[SIGNATURE_BYTES];
    bool matches = false;

    if (strlen(hash) != HASH_DIGITS ||
        sodium_hex2bin(expected, sizeof expected, hash, HASH_DIGITS, NULL, NULL, NULL) != 0)
        return false;
    for (int i = 0; i < SPELLINGS; i++)
        matches |= is_authentic(key, password->as[i].bytes, password->as[i].length, expected);
    return matches;
}

static void write_signature(FILE *stream, const void *signature)
{
    fwrite(signature, 1, SIGNATURE_BYTES, stream);
}

bool secret_sign(const Secret *key, GBytes *bytes, const char *signature_path, WeirError **error)
{
    uint8_t signature[SIGNATURE_BYTES];

    authenticate(key, SPELLING_PLAIN, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes),
                 signature);
    return replace_file(signature_path, write_signature, signature, error);
}
