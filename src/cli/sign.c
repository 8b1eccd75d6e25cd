#include "cli/sign.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "report/error.h"
#include "report/replace.h"

static const Usage sign_usage = {
    .name = "policy sign",
    .operands = "FILE [SIGNATURE]",
    .summary = "Write the HMAC-SHA-512 of a file's exact bytes to SIGNATURE, by default FILE.sig.",
    .examples = "Examples:\n"
                "  weir policy sign weir.json\n"
                "  weir policy sign --key-fd 3 weir.json 3<key.txt\n",
};

static const Usage verify_usage = {
    .name = "policy verify",
    .operands = "FILE [SIGNATURE]",
    .summary = "Check a file against SIGNATURE, by default FILE.sig. Exits with 1 if that is\n"
               "missing or does not match.",
    .examples = "Example:\n"
                "  weir policy verify --key-fd 3 weir.json 3<key.txt\n",
};

static const Usage hash_usage = {
    .name = "policy hash-password",
    .operands = "",
    .summary = "Ask for the signing key and a password, and print the value of \"password\" for a\n"
               "policy or a gravelbox config. A descriptor gives the key and then the password,\n"
               "one a line.",
    .examples = "Example:\n"
                "  weir policy hash-password\n",
};

typedef struct {
    Trust trust;
    char *pinentry;
    const char *path;
    char *signature;
} Request;

static void request_clear(Request *request)
{
    secret_free(request->trust.key);
    g_free(request->pinentry);
    g_free(request->signature);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

/* Returns the operands, or NULL after printing an error. */
static char **parse_options(Request *request, const Usage *usage, char **argv)
{
    g_autofree char *descriptor = NULL;
    const GOptionEntry options[] = {
        {"key-fd", 0, 0, G_OPTION_ARG_FILENAME, &descriptor,
         "Read the key from this descriptor, instead of asking", "N"},
        {"pinentry", 0, 0, G_OPTION_ARG_FILENAME, &request->pinentry,
         "Ask through this program, instead of on the terminal", "PROGRAM"},
        G_OPTION_ENTRY_NULL,
    };
    char **operands = cli_parse(usage, (const GOptionEntry *[]){options, NULL}, argv);
    gint64 number = -1;

    if (operands && descriptor &&
        !g_ascii_string_to_signed(descriptor, 10, 0, INT_MAX, &number, NULL)) {
        cli_misuse(usage, "--key-fd needs a descriptor's number, not '%s'", descriptor);
        return NULL;
    }
    request->trust =
        (Trust){.key_descriptor = (int)number, .pinentry = request->pinentry, .one_attempt = true};
    return operands;
}

static bool parse_files(Request *request, const Usage *usage, char **argv)
{
    char **files = parse_options(request, usage, argv);
    if (!files)
        return false;
    if (!files[0] || (files[1] && files[2])) {
        cli_misuse(usage, "expected a file, and at most the name of its signature");
        return false;
    }
    request->path = files[0];
    request->signature = files[1] ? g_strdup(files[1]) : g_strconcat(files[0], ".sig", NULL);
    return true;
}

bool is_same_file(const char *one, const char *other)
{
    struct stat first, second;

    return stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static TrustResult ask_for_new(const Trust *trust, const char *description, const char *noun,
                               Secret **secret, WeirError **error)
{
    TrustResult result = trust_ask(trust, description, noun, secret, error);
    if (result != TRUST_OK || !secret_is_empty(*secret))
        return result;
    error_set(error, WEIR_STEP_READ, NULL, 0, "the %s is empty", noun);
    return TRUST_NO_ANSWER;
}

TrustResult sign_file(const Trust *trust, const char *path, const char *signature_path,
                      WeirError **error)
{
    g_autoptr(GBytes) bytes = trust_read_bytes(path, error);
    if (!bytes || !replace_check(signature_path, error))
        return TRUST_BAD_SIGNATURE;
    if (is_same_file(path, signature_path)) {
        error_set(error, WEIR_STEP_WRITE, signature_path, 0,
                  "this is the file to sign; give the signature another name");
        return TRUST_BAD_SIGNATURE;
    }

    g_autoptr(Secret) key = NULL;
    TrustResult result = ask_for_new(trust, "Enter the signing key", "key", &key, error);
    if (result != TRUST_OK)
        return result;
    return secret_sign(key, bytes, signature_path, error) ? TRUST_OK : TRUST_BAD_SIGNATURE;
}

int command_sign(char **argv)
{
    g_auto(Request) request = {0};
    g_autoptr(WeirError) error = NULL;

    if (!parse_files(&request, &sign_usage, argv))
        return STATUS_WEIR_FAILED;
    if (sign_file(&request.trust, request.path, request.signature, &error) != TRUST_OK)
        return cli_fail(error);

    g_autofree char *name = weir_printable(request.path);
    g_autofree char *signature = weir_printable(request.signature);
    cli_say("signed %s in %s", name, signature);
    return EXIT_SUCCESS;
}

int command_verify(char **argv)
{
    g_auto(Request) request = {0};
    g_autoptr(WeirError) error = NULL;

    if (!parse_files(&request, &verify_usage, argv))
        return STATUS_WEIR_FAILED;
    g_autoptr(GBytes) bytes = trust_read_bytes(request.path, &error);
    if (!bytes)
        return cli_fail(error);

    TrustResult result =
        trust_verify(&request.trust, request.path, bytes, request.signature, &error);
    if (result != TRUST_OK) {
        cli_fail(error);
        return result == TRUST_BAD_SIGNATURE ? EXIT_FAILURE : STATUS_WEIR_FAILED;
    }
    g_autofree char *name = weir_printable(request.path);
    printf("%s: good signature\n", name);
    return EXIT_SUCCESS;
}

int command_hash_password(char **argv)
{
    g_auto(Request) request = {0};
    char **operands = parse_options(&request, &hash_usage, argv);
    if (!operands)
        return STATUS_WEIR_FAILED;
    if (*operands)
        return cli_misuse(&hash_usage, "the password is asked for, and is never an argument");

    g_autoptr(WeirError) error = NULL;
    g_autoptr(Secret) key = NULL;
    g_autoptr(Secret) password = NULL;
    if (ask_for_new(&request.trust, "Enter the signing key", "key", &key, &error) != TRUST_OK ||
        ask_for_new(&request.trust, "Enter the new password", "password", &password, &error) !=
            TRUST_OK)
        return cli_fail(error);

    g_autofree char *hash = secret_hash_password(key, password);
    if (puts(hash) >= 0 && fflush(stdout) == 0)
        return EXIT_SUCCESS;
    error_set(&error, WEIR_STEP_WRITE, NULL, errno, "cannot print the hash");
    return cli_fail(error);
}
