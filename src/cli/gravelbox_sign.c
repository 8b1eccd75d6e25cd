/* gravelbox_sign: GravelBox's signing command. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/gravelbox_options.h"
#include "cli/sign.h"
#include "report/error.h"
#include "sandbox/inherited.h"

int main(int argc, char **argv)
{
    inherited_reserve_streams();
    if (argc != 3) {
        bool asked = argc == 2 && (g_str_equal(argv[1], "-h") || g_str_equal(argv[1], "--help"));
        fputs("Usage: gravelbox_sign CONFIG SIGNATURE\n\n"
              "Ask for a key through 'pinentry', and write the HMAC-SHA-512 of CONFIG to\n"
              "SIGNATURE. 'weir policy sign' does the same on a terminal or in a script.\n\n"
              "Example:\n"
              "  gravelbox_sign gravelbox_config.json gravelbox_config.sig\n",
              stderr);
        return asked ? EXIT_SUCCESS : EXIT_FAILURE;
    }

    const Trust trust = {
        .key_descriptor = -1, .pinentry = GRAVELBOX_PINENTRY, .title = GRAVELBOX_TITLE};
    g_autoptr(WeirError) error = NULL;
    g_autofree char *name = weir_printable(argv[1]);
    TrustResult result = sign_file(&trust, argv[1], argv[2], &error);

    if (result == TRUST_OK)
        fprintf(stderr, "Signed %s\n", name);
    else if (result != TRUST_CANCELLED)
        fprintf(stderr, "%s: %s\n", error->step == WEIR_STEP_SET_UP ? "Pinentry error" : "Error",
                error->message);
    return result == TRUST_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
