/* A playlist. The title of an announcement goes into a shell command as it is. */
#include "input.h"

static void announce(const char *title)
{
#ifdef FIXED
    printf("next: %s\n", title);
#else
    char command[160];
    snprintf(command, sizeof command, "echo next: %s", title);
    if (system(command) != 0) /* FAULT */
        exit(1);
#endif
}

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    char line[100];

    if (!fgets(line, sizeof line, stream) || strcmp(line, "#PLAYLIST\n") != 0)
        return 1;
    while (fgets(line, sizeof line, stream)) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, "#ANNOUNCE:", 10) == 0)
            announce(line + 10);
        else if (line[0] != '#')
            printf("track %s\n", line);
    }
    return 0;
}
