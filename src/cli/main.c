#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "sandbox/inherited.h"

static const struct {
    const char *name;
    int (*run)(char **argv);
    const char *purpose;
} commands[] = {
    {"watch", command_watch, "Run a command and report everything that it touches"},
    {"run", command_run, "Confine a command, and say why something was refused"},
    {"taint", command_taint, "Show which input bytes reach which code and which output"},
    {"record", command_record, "Capture a run, to analyse or replay it elsewhere"},
    {"decode", command_decode, "Show a recording's blocks, calls, coverage or timeline"},
    {"replay", command_replay, "Run a recorded program again, on its recorded files"},
    {"solve", command_solve, "Work out inputs that take the other side of each branch"},
    {"hunt", command_hunt, "Search for inputs that make a program fault, and name the line"},
    {"policy", command_policy, "Learn, check, explain or sign a policy"},
    {"cve", command_cve, "Measure which analysers find real vulnerabilities"},
    {"report", command_report, "Show a saved report, or convert it to another form"},
    {"diff", command_diff, "Show what one run touched and another did not"},
};

static void print_help(void)
{
    puts("Usage:\n"
         "  weir COMMAND [OPTION...] ...\n\n"
         "Run a Linux program, see what it touches, and stop what it should not.\n\n"
         "Commands:");
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        printf("  %-9s %s\n", commands[i].name, commands[i].purpose);
    puts("\nOptions:\n"
         "  -h, --help    Show this help; 'weir COMMAND --help' shows a command's\n"
         "  --version     Show the version\n\n"
         "Examples:\n"
         "  weir watch -- make -j2\n"
         "  weir run --write . --deny .env -- npm test\n"
         "  weir taint --file photo.png -- ./convert photo.png out.bmp");
}

static int reject(const char *word)
{
    const char *names[G_N_ELEMENTS(commands) + 1] = {0};

    if (*word == '-')
        return cli_unknown(NULL, "option", word, (const char *[]){"--help", "--version", NULL});
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        names[i] = commands[i].name;
    return cli_unknown(NULL, "command", word, names);
}

static void do_nothing(int number)
{
    (void)number;
}

/* A write past ulimit -f then fails like any other. Unlike SIG_IGN, a handler is not inherited. */
static void survive_file_size_limit(void)
{
    if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
    inherited_reserve_streams();
    survive_file_size_limit();
    if (argc < 2)
        return cli_misuse(NULL, "no command given");

    const char *word = argv[1];
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(word, commands[i].name))
            return commands[i].run(argv + 1);
    }
    if (g_str_equal(word, "--help") || g_str_equal(word, "-h") || g_str_equal(word, "help")) {
        print_help();
        return EXIT_SUCCESS;
    }
    if (g_str_equal(word, "--version")) {
        printf("weir %s\n", weir_version());
        return EXIT_SUCCESS;
    }
    return reject(word);
}
