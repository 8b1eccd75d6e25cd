/* One small fault for each letter. The input is that letter, a number in one byte, and text. Each
 * is harmless for numbers up to 15 and for plain text. */
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// NOLINTBEGIN: the faults are meant
#define CASE static __attribute__((noinline)) void

static char input[256];
static const char *const text = input + 2;
char table[16];
char *volatile kept;
volatile long result;

/* The compiler must take the memory to be read. */
static void use(const void *memory)
{
    __asm__ volatile("" : : "r"(memory) : "memory");
}

static char *block(void)
{
    kept = malloc(16); /* ALLOCATED */
    return kept;
}

CASE heap_write(size_t n)
{
    block()[n] = 1; /* a */
}

CASE heap_read(size_t n)
{
    result = block()[15 - (long)n]; /* b */
}

CASE stack_index(size_t n)
{
    int numbers[16] = {0}, others[16] = {0};

    numbers[n] = 1; /* c */
    use(numbers);
    use(others);
}

CASE global_index(size_t n)
{
    table[n] = 1; /* d */
}

CASE stack_walk(size_t n)
{
    char name[15];
    volatile char *at = name;

    while (n--)
        *at++ = 'x'; /* e */
}

CASE stack_copy(size_t n)
{
    char name[15];

    memcpy(name, text, n * 2 - n % 16); /* f */
    use(name);
}

CASE unterminated(size_t n)
{
    char *name = memset(block(), 0, 16);

    use(memset(name, 'x', n));
    result = (long)strlen(name); /* g */
}

CASE scanned(size_t n)
{
    char line[64] = "7 ", word[16];
    int number;

    memset(line + 2, 'x', n);
    result = sscanf(line, "%d %s", &number, word); /* h */
}

CASE printed(size_t n)
{
    char line[16];

    result = sprintf(line, "%*d", (int)n, 1); /* i */
}

CASE stale(size_t n)
{
    char *old = block();

    if (n > 15)
        free(kept); /* FREED */
    result = *old;  /* j */
}

CASE release(void)
{
    free(kept); /* k */
}

CASE twice(size_t n)
{
    block();
    if (n > 15)
        release();
    release();
}

CASE null(size_t n)
{
    kept = n > 15 ? NULL : table;
    *kept = 1; /* l */
}

CASE divide(size_t n)
{
    result = result / (16 - (long)n); /* m */
}

CASE allocate(size_t n)
{
    kept = malloc(15 - n); /* n */
}

CASE call(size_t n)
{
    struct {
        char name[15];
        void (*volatile action)(void);
    } record = {.action = release};
    char *volatile bytes = (char *)&record;

    memcpy(bytes, text, n + n / 16 * sizeof record.action);
    record.action(); /* o */
    use(&record);
}

CASE give_up(size_t n)
{
    if (n > 15)
        abort(); /* p */
}

CASE format(size_t n)
{
    printf(text, n); /* q */
}

CASE command(size_t n)
{
    char line[300];

    snprintf(line, sizeof line, ": %zu '%s'", n, text);
    result = system(line); /* r */
}

/* The C library reads these by words and vectors, past their ends. */
CASE harmless(size_t n)
{
    static jmp_buf back;
    char *name = strndup(text, n), copy[64];

    result = (long)strlen(name) + strcmp(name, text) + !strchr(name, '!') + !strrchr(name, '!') +
             !strstr(name, "zz") + (long)strspn(name, "ab") + (long)strcspn(name, "yz") +
             !memchr(name, '!', strlen(name)) + strcasecmp(name, text) + !memrchr(name, '!', n);
    use(strcat(strcpy(copy, name), name));
    printf("%s %.3s\n", name, name);
    if (!setjmp(back))
        longjmp(back, 1);
}

int main(void)
{
    static void (*const cases[])(size_t) = {
        heap_write, heap_read, stack_index, global_index, stack_walk, stack_copy, unterminated,
        scanned,    printed,   stale,       twice,        null,       divide,     allocate,
        call,       give_up,   format,      command,      harmless,
    };

    if (read(STDIN_FILENO, input, sizeof input - 1) < 2)
        return 2;
    cases[input[0] - 'a']((unsigned char)input[1]);
    return 0;
}
// NOLINTEND
