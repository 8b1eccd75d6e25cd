/* Arithmetic by recursive descent. Division checks its divisor, and the remainder does not. */
#include <ctype.h>

#include "input.h"

static const char *at;

static unsigned long sum(int depth);

static unsigned long operand(int depth)
{
    unsigned long value = 0;

    if (*at == '(' && depth < 20) {
        at++;
        value = sum(depth + 1);
        if (*at++ != ')')
            exit(1);
        return value;
    }
    if (!isdigit((unsigned char)*at))
        exit(1);
    while (isdigit((unsigned char)*at))
        value = value * 10 + (*at++ - '0');
    return value;
}

static unsigned long product(int depth)
{
    unsigned long value = operand(depth);

    for (;;) {
        if (*at == '*' || *at == '/') {
            char sign = *at++;
            unsigned long right = operand(depth);
            value = sign == '*' ? value * right : right ? value / right : 0;
        } else if (strncmp(at, " mod ", 5) == 0) {
            at += 5;
            unsigned long right = operand(depth);
#ifdef FIXED
            if (right == 0)
                exit(1);
#endif
            value %= right; /* FAULT */
        } else {
            return value;
        }
    }
}

static unsigned long sum(int depth)
{
    unsigned long value = product(depth);

    while (*at == '+' || *at == '-')
        value = *at++ == '+' ? value + product(depth) : value - product(depth);
    return value;
}

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    char line[200];

    while ((at = fgets(line, sizeof line, stream)))
        printf("%lu\n", sum(0));
    return 0;
}
