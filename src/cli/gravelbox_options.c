/* getopt_long, unlike GOption, takes a unique prefix of a long option, as GravelBox does. */
#include "cli/gravelbox_options.h"

#include <getopt.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "weir/weir.h"

enum { OPTION_KEY_FD = UCHAR_MAX + 1, OPTION_CODES };

static const char usage[] =
    "Usage: gravelbox [OPTION...] [--] TARGET [ARGUMENT...]\n\n"
    "Run a program, and allow, deny or ask about each system call as a config says.\n\n"
    "Options:\n"
    "  -h, --help              Show this help\n"
    "  -i, --stdin FILE        Give the target this file as its input\n"
    "  -o, --stdout FILE       Write the target's output to this file\n"
    "  -e, --stderr FILE       Write the target's errors to this file\n"
    "  -O, --append-stdout     Append to the file of --stdout\n"
    "  -E, --append-stderr     Append to the file of --stderr\n"
    "  -n, --no-signature      Check no signature, and ask for no password\n"
    "  -c, --config FILE       The config; by default gravelbox_config.json\n"
    "  -p, --pinentry PROGRAM  Ask through this program, for the key too\n"
    "  --key-fd N              Read the signing key from this descriptor\n\n"
    "Example:\n"
    "  gravelbox --config rules.json --stdout list.txt ls -l\n";

static const struct option long_options[] = {
    {"help", no_argument, NULL, 'h'},
    {"stdin", required_argument, NULL, 'i'},
    {"stdout", required_argument, NULL, 'o'},
    {"stderr", required_argument, NULL, 'e'},
    {"append-stdout", no_argument, NULL, 'O'},
    {"append-stderr", no_argument, NULL, 'E'},
    {"no-signature", no_argument, NULL, 'n'},
    {"config", required_argument, NULL, 'c'},
    {"pinentry", required_argument, NULL, 'p'},
    {"key-fd", required_argument, NULL, OPTION_KEY_FD},
    {0},
};

G_NORETURN static void misuse(const char *problem, const char *word)
{
    char *shown = weir_printable(word);

    fprintf(stderr, "Error: %s%s\n%s", problem, shown, usage);
    free(shown);
    exit(EXIT_FAILURE);
}

static const char *long_name(int code)
{
    const struct option *option = long_options;

    while (option->name && option->val != code)
        option++;
    return option->name;
}

static const char *redirection(const char *path)
{
    return g_strcmp0(path, "-") == 0 ? NULL : path;
}

GravelboxOptions gravelbox_options_parse(int argc, char **argv)
{
    const char *given[OPTION_CODES] = {0};

    for (;;) {
        const char *word = optind < argc ? argv[optind] : "";
        int code = getopt_long(argc, argv, "+:hi:o:e:OEnc:p:", long_options, NULL);
        if (code < 0)
            break;
        if (code == '?')
            misuse("unknown or ambiguous option ", word);
        if (code == ':')
            misuse("a value must follow ", word);
        if (given[code])
            misuse("more than one --", long_name(code));
        given[code] = optarg ? optarg : "";
    }
    if (given['h']) {
        fputs(usage, stderr);
        exit(EXIT_SUCCESS);
    }
    if (optind >= argc)
        misuse("no target to run", "");

    gint64 descriptor = -1;
    if (given[OPTION_KEY_FD] &&
        !g_ascii_string_to_signed(given[OPTION_KEY_FD], 10, 0, INT_MAX, &descriptor, NULL))
        misuse("--key-fd needs a descriptor's number, not ", given[OPTION_KEY_FD]);
    if (given[OPTION_KEY_FD] && given['n'])
        misuse("--no-signature has no use for --key-fd", "");

    return (GravelboxOptions){
        .paths = {redirection(given['i']), redirection(given['o']), redirection(given['e'])},
        .appends = {[STDOUT_FILENO] = given['O'] != NULL, [STDERR_FILENO] = given['E'] != NULL},
        .no_signature = given['n'] != NULL,
        .config = given['c'] ? given['c'] : "gravelbox_config.json",
        .pinentry = given['p'],
        .key_descriptor = (int)descriptor,
        .command = argv + optind,
    };
}
