/* Makes the system calls that stdin describes, one a line, and prints each result or -errno.
 *
 * A line is a call's number and its arguments, as words:
 *   iN     the number N              xHEX   a pointer to these bytes, followed by zeros
 *   rN     the result of line N      eHEX   a pointer to these bytes, which end their mapping
 *   [ ]    a pointer to an array of the words in between
 *
 * With --fork, each call is made by a child of its own. With -DINT80 -no-pie, a 64-bit program
 * makes 32-bit calls, and leaves rubbish in the upper halves of the registers. */
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, MAX_WORDS = 64, MAX_LINES = 4096, MAX_DEPTH = 8 };

#ifdef INT80
typedef uint32_t Word;

static long make_call(const Word *words)
{
    const uint64_t rubbish = 0x5a5a5a5a00000000;
    long result = words[0];
    __asm__ volatile("int $0x80"
                     : "+a"(result)
                     : "b"(words[1] | rubbish), "c"(words[2] | rubbish), "d"(words[3] | rubbish),
                       "S"(words[4] | rubbish), "D"(words[5] | rubbish)
                     : "memory", "r8", "r9", "r10", "r11");
    return (int)result;
}
#else
typedef unsigned long Word;

static long make_call(const Word *words)
{
    long result =
        syscall((long)words[0], words[1], words[2], words[3], words[4], words[5], words[6]);
    return result == -1 ? -errno : result;
}
#endif

static long results[MAX_LINES];

/* Zeroed memory with a 32-bit address, just before a page that cannot be read. */
static unsigned char *allocate(size_t size)
{
    size_t usable = (size / PAGE + 1) * PAGE;
    unsigned char *start = mmap(NULL, usable + PAGE, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    if (start == MAP_FAILED || mprotect(start + usable, PAGE, PROT_NONE) != 0)
        abort();
    return start + usable - size;
}

static Word place_bytes(const char *hex, size_t padding)
{
    size_t size = strlen(hex) / 2;
    unsigned char *bytes = allocate(size + padding);
    for (size_t i = 0; i < size; i++) {
        char digits[] = {hex[2 * i], hex[2 * i + 1], '\0'};
        bytes[i] = (unsigned char)strtoul(digits, NULL, 16);
    }
    return (Word)(uintptr_t)bytes;
}

static Word parse_word(const char *text)
{
    switch (text[0]) {
    case 'i':
        return (Word)strtoull(text + 1, NULL, 10);
    case 'r':
        return (Word)results[strtoul(text + 1, NULL, 10) % MAX_LINES];
    case 'e':
        return place_bytes(text + 1, 0);
    default:
        return place_bytes(text + 1, PAGE);
    }
}

static void parse_line(char *line, Word *words)
{
    Word *next[MAX_DEPTH] = {words};
    int depth = 0;
    for (char *text = strtok(line, " \n"); text; text = strtok(NULL, " \n")) {
        if (text[0] == '[' && depth + 1 < MAX_DEPTH) {
            Word *array = (Word *)allocate(MAX_WORDS * sizeof(Word));
            *next[depth]++ = (Word)(uintptr_t)array;
            next[++depth] = array;
        } else if (text[0] == ']' && depth > 0) {
            depth--;
        } else {
            *next[depth]++ = parse_word(text);
        }
    }
}

static long call_and_print(const Word *words)
{
    long result = make_call(words);
    printf("%ld\n", result);
    if (fflush(stdout) != 0)
        abort();
    return result;
}

int main(int argc, char **argv)
{
    bool in_children = argc > 1 && strcmp(argv[1], "--fork") == 0;
    char *line = NULL;
    size_t capacity = 0;
#ifdef OBSERVED
    /* weir redirects libc only after a few traps. These are not reported. */
    for (int i = 0; i < 8; i++)
        (void)!access("", F_OK);
#endif
    for (size_t index = 0; getline(&line, &capacity, stdin) > 0; index++) {
        Word words[MAX_WORDS] = {0};
        /* If a call closes stdin, the last line is cut short: its path could be "/". */
        if (!strchr(line, '\n'))
            abort();
        parse_line(line, words);
        if (!in_children) {
            results[index % MAX_LINES] = call_and_print(words);
        } else if (fork() == 0) {
            call_and_print(words);
            _exit(0);
        } else {
            wait(NULL);
        }
    }
    free(line);
    return 0;
}
