/* show-file FILE: copies the file to stdout, or says why it cannot. */
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: show-file FILE\n", stderr);
        return 2;
    }

    FILE *file = fopen(argv[1], "r");
    if (!file) {
        perror(argv[1]);
        return 1;
    }
    for (int byte; (byte = getc(file)) != EOF;)
        putchar(byte);
    return fclose(file) != 0;
}
