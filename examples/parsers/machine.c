/* Bytecode for a stack machine. A swap checks for one operand, and needs two. */
#include "input.h"

enum { PUSH = 0x10, ADD, NEGATE, DROP, PRINT, COPY, SWAP, DEPTH = 16 };

int main(int argc, char **argv)
{
    size_t size;
    const uint8_t *code = load_input(argc, argv, &size);
    unsigned *stack = calloc(DEPTH, sizeof *stack);
    int top = 0;

    if (size < 4 || big32(code) != 0xc0de0001)
        return 1;
    for (size_t at = 4; at < size; at++) {
        if (top == (code[at] == PUSH ? DEPTH : 0))
            return 1;
        switch (code[at]) {
        case PUSH:
            stack[top++] = ++at < size ? code[at] : 0;
            break;
        case ADD:
            if (--top == 0)
                return 1;
            stack[top - 1] += stack[top];
            break;
        case NEGATE:
            stack[top - 1] = -stack[top - 1];
            break;
        case DROP:
            top--;
            break;
        case PRINT:
            printf("%u\n", stack[top - 1]);
            break;
        case COPY:
            stack[0] = stack[top - 1];
            break;
        case SWAP: {
#ifdef FIXED
            if (top < 2)
                return 1;
#endif
            volatile unsigned below = stack[top - 2]; /* FAULT */
            stack[top - 2] = stack[top - 1];
            stack[top - 1] = below;
            break;
        }
        default:
            return 1;
        }
    }
    return 0;
}
