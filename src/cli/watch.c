#include "cli/cli.h"
int command_watch(char **argv)
{
    (void)argv;
    return 125;
}
