#include "cli/trust.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/pinentry.h"
#include "report/error.h"
#include "sandbox/descriptor.h"

enum { MAX_FILE_MIB = 64, CHUNK_BYTES = 16 * 1024, KEY_ATTEMPTS = 5, MOST_NAME_BYTES = 64 };

#define WRONG_KEY "Wrong key, or the file has changed since it was signed"

/* Stops once it has more than limit bytes. */
static GBytes *read_up_to(const char *path, size_t limit, const char *failure, WeirError **error)
{
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    uint8_t chunk[CHUNK_BYTES];
    ssize_t count = -1;

    while (file >= 0 && bytes->len <= limit &&
           (count = TEMP_FAILURE_RETRY(read(file, chunk, sizeof chunk))) > 0)
        g_byte_array_append(bytes, chunk, (guint)count);
    if (count >= 0)
        return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
    error_set(error, WEIR_STEP_READ, path, errno, "%s", failure);
    return NULL;
}

GBytes *trust_read_bytes(const char *path, WeirError **error)
{
    const size_t limit = (size_t)MAX_FILE_MIB << 20;
    g_autoptr(GBytes) bytes = read_up_to(path, limit, "cannot read", error);

    if (!bytes || g_bytes_get_size(bytes) <= limit)
        return g_steal_pointer(&bytes);
    error_set(error, WEIR_STEP_READ, path, 0, "larger than the limit of %d MiB", MAX_FILE_MIB);
    return NULL;
}

static GBytes *read_signature(const char *path, WeirError **error)
{
    g_autoptr(GBytes) bytes = read_up_to(path, CHUNK_BYTES, "cannot read the signature", error);
    if (!bytes || g_bytes_get_size(bytes) == SIGNATURE_BYTES)
        return g_steal_pointer(&bytes);

    size_t size = g_bytes_get_size(bytes);
    error_set(error, WEIR_STEP_READ, path, 0,
              "the signature's length is %s%zu bytes, and must be %d",
              size > CHUNK_BYTES ? "over " : "", MIN(size, CHUNK_BYTES), SIGNATURE_BYTES);
    return NULL;
}

static TrustResult ask_descriptor(int descriptor, const char *noun, Secret **secret,
                                  WeirError **error)
{
    g_autoptr(Secret) line = secret_read_line(descriptor);

    if (!line)
        error_set(error, WEIR_STEP_READ, NULL, errno, "cannot read the %s from descriptor %d", noun,
                  descriptor);
    else if (secret_is_empty(line))
        error_set(error, WEIR_STEP_READ, NULL, 0, "descriptor %d gave no %s", descriptor, noun);
    else
        *secret = g_steal_pointer(&line);
    return *secret ? TRUST_OK : TRUST_NO_ANSWER;
}

typedef struct {
    const char *description;
    const char *noun;
    const char *complaint; /* about the last attempt */
    Pinentry *pinentry;    /* kept between attempts */
} Prompt;

static void prompt_clear(Prompt *prompt)
{
    pinentry_close(prompt->pinentry);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Prompt, prompt_clear)

static TrustResult cancelled(const Prompt *prompt, WeirError **error)
{
    error_set(error, WEIR_STEP_READ, NULL, 0, "no %s was given", prompt->noun);
    return TRUST_CANCELLED;
}

static TrustResult ask_terminal(const Prompt *prompt, Secret **secret, WeirError **error)
{
    AUTO_CLOSE int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (terminal < 0) {
        error_set(error, WEIR_STEP_READ, NULL, 0,
                  "there is no terminal on which to ask for the %s; use --key-fd or --pinentry",
                  prompt->noun);
        return TRUST_NO_ANSWER;
    }

    g_autofree char *text = g_strdup_printf("%s: ", prompt->description);
    if (prompt->complaint)
        dprintf(terminal, "%s\n", prompt->complaint);
    *secret = secret_read_terminal(terminal, text, -1);
    return *secret ? TRUST_OK : cancelled(prompt, error);
}

static TrustResult ask(const Trust *trust, Prompt *prompt, Secret **secret, WeirError **error)
{
    *secret = NULL;
    if (trust->key_descriptor >= 0)
        return ask_descriptor(trust->key_descriptor, prompt->noun, secret, error);
    if (!trust->pinentry)
        return ask_terminal(prompt, secret, error);

    if (!prompt->pinentry)
        prompt->pinentry =
            pinentry_open(trust->pinentry, trust->title ? trust->title : "weir", error);
    if (!prompt->pinentry)
        return TRUST_NO_ANSWER;

    g_autofree char *label = g_strdup_printf("%s: ", prompt->noun);
    PinentryReply reply = pinentry_get_secret(prompt->pinentry, prompt->description, label,
                                              prompt->complaint, secret, error);
    if (reply == PINENTRY_FAILED)
        return TRUST_NO_ANSWER;
    return reply == PINENTRY_OK ? TRUST_OK : cancelled(prompt, error);
}

TrustResult trust_ask(const Trust *trust, const char *description, const char *noun,
                      Secret **secret, WeirError **error)
{
    g_auto(Prompt) prompt = {.description = description, .noun = noun};

    return ask(trust, &prompt, secret, error);
}

/* The command must not inherit a way to the key. What is left of a pipe on stdin is its own. */
static void withhold_descriptor(int descriptor)
{
    if (descriptor > STDERR_FILENO) {
        close(descriptor);
    } else if (descriptor >= 0 && lseek(descriptor, 0, SEEK_CUR) >= 0) {
        AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
        if (nothing >= 0)
            dup2(nothing, descriptor);
    }
}

static TrustResult take_key(Trust *trust, Prompt *prompt, WeirError **error)
{
    if (trust->key)
        return TRUST_OK;

    TrustResult result = ask(trust, prompt, &trust->key, error);
    withhold_descriptor(trust->key_descriptor);
    return result;
}

TrustResult trust_verify(Trust *trust, const char *path, GBytes *bytes, const char *signature_path,
                         WeirError **error)
{
    g_autoptr(GBytes) signature = read_signature(signature_path, error);
    if (!signature)
        return TRUST_BAD_SIGNATURE;

    g_autofree char *name = g_strndup(basename(path), MOST_NAME_BYTES);
    g_autofree char *shown = weir_printable(name);
    g_autofree char *description = g_strdup_printf("Enter the signing key of %s", shown);
    g_auto(Prompt) prompt = {.description = description, .noun = "key"};
    bool retries = !trust->key && !trust->one_attempt && trust->key_descriptor < 0;

    for (int attempts = retries ? KEY_ATTEMPTS : 1; attempts > 0; attempts--) {
        TrustResult result = take_key(trust, &prompt, error);
        if (result != TRUST_OK ||
            secret_verify(trust->key, bytes, g_bytes_get_data(signature, NULL)))
            return result;
        g_clear_pointer(&trust->key, secret_free);
        prompt.complaint = WRONG_KEY;
    }

    g_autofree char *signature_name = weir_printable(signature_path);
    error_set(error, WEIR_STEP_READ, path, 0,
              "the signature in %s does not match: the key is wrong, or the file has changed",
              signature_name);
    return TRUST_BAD_SIGNATURE;
}

GBytes *trust_read(Trust *trust, const char *path, char **signature)
{
    g_autoptr(WeirError) error = NULL;
    g_autoptr(GBytes) bytes = trust_read_bytes(path, &error);
    g_autofree char *beside = g_strconcat(path, ".sig", NULL);
    struct stat status;
    bool is_signed = trust->required || lstat(beside, &status) == 0;

    if (!bytes || (is_signed && trust_verify(trust, path, bytes, beside, &error) != TRUST_OK)) {
        cli_fail(error);
        return NULL;
    }
    *signature = is_signed ? g_steal_pointer(&beside) : NULL;
    return g_steal_pointer(&bytes);
}

bool trust_get_key(Trust *trust)
{
    g_autoptr(WeirError) error = NULL;
    g_auto(Prompt) prompt = {.description = "Enter the signing key", .noun = "key"};

    if (take_key(trust, &prompt, &error) == TRUST_OK)
        return true;
    cli_fail(error);
    return false;
}
