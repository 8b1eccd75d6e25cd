/* string_routines: calls libc for each line of stdin, which is "ROUTINE LENGTH FROM TO HOW".
 *
 * Each call takes the next two slots of the file "source". A slot has its string at MARGIN, and is
 * placed FROM or TO bytes past an aligned address. HOW is "all" to leave the slots as they were
 * read, or "around" to make the strings clean. The file "out" gets a slot and a word for each call:
 * the destination, and the result.
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <valgrind/valgrind.h>

enum { MARGIN = 64, ARENA = 1 << 16, UNTAINT = 13 };

static _Alignas(4096) char arenas[2][ARENA];

/* Pointers are given as distances from the string that they point into. */
static long call(const char *name, char *to, char *from, size_t length)
{
#define ROUTINE(routine, result)                                                                   \
    if (strcmp(name, routine) == 0)                                                                \
    return (result)
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.strcpy)
    ROUTINE("memcpy", (char *)memcpy(to, from, length) - to);
    ROUTINE("mempcpy", (char *)mempcpy(to, from, length) - to);
    ROUTINE("memmove", (char *)memmove(to, from, length) - to);
    ROUTINE("memmove-up", (char *)memmove(to + 3, to, length) - to);
    ROUTINE("memmove-down", (char *)memmove(to - 3, to, length) - to);
    ROUTINE("memset", (char *)memset(to, *from, length) - to);
    ROUTINE("strcpy", strcpy(to, from) - to);
    ROUTINE("stpcpy", stpcpy(to, from) - to);
    ROUTINE("strncpy", strncpy(to, from, length - 1) - to);
    ROUTINE("strcat", strcat(to, from) - to);
    ROUTINE("strncat", strncat(to, from, length - 1) - to);
    // NOLINTEND(clang-analyzer-security.insecureAPI.strcpy)
    ROUTINE("strlen", strlen(from));
    ROUTINE("strnlen", strnlen(from, length - 1));
    ROUTINE("strchr", strchr(from, '!') - from);
    ROUTINE("strrchr", strrchr(from, '!') - from);
    ROUTINE("memchr", (char *)memchr(from, '!', length) - from);
    ROUTINE("memchr-absent", (intptr_t)memchr(from, '?', length));
    ROUTINE("strcmp", strcmp(to, from));
    ROUTINE("strncmp", strncmp(to, from, length));
    ROUTINE("memcmp", memcmp(to, from, length));
    ROUTINE("strcmp-equal", strcmp(to, from));
    ROUTINE("memcmp-equal", memcmp(to, from, length));
    errx(2, "no routine %s", name);
}

int main(void)
{
    FILE *source = fopen("source", "r"), *out = fopen("out", "w");
    if (!source || !out)
        err(1, "open");

    char name[32], how[32];
    size_t length, shifts[2];
    // NOLINTNEXTLINE(cert-err34-c)
    while (scanf("%31s %zu %zu %zu %31s", name, &length, &shifts[0], &shifts[1], how) == 5) {
        size_t size = 2 * length + 2 * MARGIN;
        char *strings[2];
        for (int i = 0; i < 2; i++) {
            strings[i] = arenas[i] + MARGIN + shifts[i];
            if (fread(strings[i] - MARGIN, size, 1, source) != 1)
                errx(1, "the source is short");
            if (strcmp(how, "around") == 0)
                VALGRIND_DO_CLIENT_REQUEST_STMT(UNTAINT, strings[i], length + 1, 0, 0, 0);
        }
        int64_t result = call(name, strings[1], strings[0], length);
        fwrite(strings[1] - MARGIN, size, 1, out);
        fwrite(&result, sizeof result, 1, out);
    }
    return 0;
}
