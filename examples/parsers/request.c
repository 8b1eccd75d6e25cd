/* An HTTP request. The length of an upload is checked from above only, and may be negative. */
#include <strings.h>

#include "input.h"

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    char line[200];
    long length = 0;

    if (!fgets(line, sizeof line, stream) || !strstr(line, " HTTP/1."))
        return 1;
    int is_upload = strncmp(line, "POST ", 5) == 0;
    while (fgets(line, sizeof line, stream) && line[0] != '\r' && line[0] != '\n') {
        if (strncasecmp(line, "Content-Length:", 15) == 0)
            length = strtol(line + 15, NULL, 10);
    }
    if (!is_upload || length == 0 || length > 65536)
        return 0;
#ifdef FIXED
    if (length < 0)
        return 1;
#endif
    char *body = malloc(length); /* FAULT */
    if (!body)
        return 1;
    printf("%zu bytes\n", fread(body, 1, length, stream));
    free(body);
    return 0;
}
