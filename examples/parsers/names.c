/* A query for a dotted name, mapped into memory. The limit on its length forgets the dots. */
#include <sys/mman.h>
#include <sys/stat.h>

#include "input.h"

static void print_name(const uint8_t *at, const uint8_t *end)
{
    char name[64];
    size_t length = 0, letters = 0;

    while (at < end && *at && *at < 32 && *at < end - at) {
        size_t label = *at++;
        letters += label;
#ifdef FIXED
        letters++;
#endif
        if (letters > sizeof name)
            return;
        for (size_t i = 0; i <= label; i++)
            name[length++] = i < label ? *at++ : '.'; /* FAULT */
    }
    fwrite(name, 1, length, stdout);
}

int main(int argc, char **argv)
{
    int file = fileno(open_input(argc, argv));
    struct stat status;

    if (fstat(file, &status) != 0 || status.st_size < 7)
        return 1;
    const uint8_t *query = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (query == MAP_FAILED || big16(query + 2) != 0x0100 || big16(query + 4) != 1)
        return 1;
    print_name(query + 6, query + status.st_size);
    return 0;
}
