#include <stdio.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "policy/policy.h"
#include "report/error.h"

static const Usage usage = {
    .name = "policy",
    .operands = "COMMAND ...",
    .summary = "Write, validate, question and sign the policies of 'weir run'.\n\n"
               "Commands:\n"
               "  learn          Run a trusted command, and write a policy that allows it\n"
               "  check          Validate policy files\n"
               "  explain        Show the rights at a path or an address, and the deciding rules\n"
               "  sign           Sign a file with a key\n"
               "  verify         Check a file against its signature\n"
               "  hash-password  Print the hash of a password that guards each allow",
    .examples = "Examples:\n"
                "  weir policy learn -o weir.json -- make -j2\n"
                "  weir policy check weir.json\n"
                "  weir policy explain weir.json .env\n",
    .runs_a_command = true,
};

static const Usage check_usage = {
    .name = "policy check",
    .operands = "FILE...",
    .summary = "Validate policy files. Exits with 1 if one is not valid.",
    .examples = "Example:\n"
                "  weir policy check weir.json\n",
};

static int command_check(char **argv)
{
    char **files = cli_parse(&check_usage, (const GOptionEntry *[]){NULL}, argv);
    if (!files)
        return STATUS_WEIR_FAILED;
    if (!*files)
        return cli_misuse(&check_usage, "no policy file given");

    int status = EXIT_SUCCESS;
    for (; *files; files++) {
        g_autoptr(WeirPolicy) policy = weir_policy_new();
        g_autoptr(WeirError) error = NULL;
        g_autofree char *name = weir_printable(*files);
        if (weir_policy_load(policy, *files, &error)) {
            printf("%s: valid\n", name);
        } else {
            cli_fail(error);
            status = EXIT_FAILURE;
        }
    }
    return status;
}

int command_policy(char **argv)
{
    static const char *const names[] = {"learn",  "check",         "explain", "sign",
                                        "verify", "hash-password", NULL};
    static int (*const commands[])(char **) = {command_learn,   command_check,
                                               command_explain, command_sign,
                                               command_verify,  command_hash_password};

    for (size_t i = 0; names[i]; i++) {
        if (g_strcmp0(argv[1], names[i]) == 0)
            return commands[i](argv + 1);
    }

    char **words = cli_parse(&usage, (const GOptionEntry *[]){NULL}, argv);
    if (!words)
        return STATUS_WEIR_FAILED;
    return *words
               ? cli_unknown(&usage, "command", *words, names)
               : cli_misuse(&usage,
                            "expected learn, check or explain, or sign, verify or hash-password");
}
