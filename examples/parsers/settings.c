/* Sections of key=value lines. The window's title is copied without a look at its length. */
#include "input.h"

static void set_window(const char *key, const char *value)
{
    if (strcmp(key, "width") == 0) {
        printf("width %ld\n", strtol(value, NULL, 10));
    } else if (strcmp(key, "title") == 0) {
        char *title = malloc(24);
#ifdef FIXED
        snprintf(title, 24, "%s", value);
#else
        strcpy(title, value); /* FAULT */
#endif
        puts(title);
        free(title);
    }
}

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    char line[128];
    int in_window = 0;

    while (fgets(line, sizeof line, stream)) {
        line[strcspn(line, "\r\n")] = '\0';
        char *equals = strchr(line, '=');
        if (line[0] == '[') {
            in_window = strcmp(line, "[window]") == 0;
        } else if (equals && in_window) {
            *equals = '\0';
            set_window(line, equals + 1);
        }
    }
    return 0;
}
