/* Borrowing the controlling terminal from a tree that is held. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <termios.h>

typedef struct {
    int fd; /* -1 if there is no controlling terminal */
    struct termios modes;
    pid_t foreground;
} Terminal;

void terminal_open(Terminal *terminal);

/* Puts it in a state in which a question can be seen and answered, with nothing typed ahead. False
 * if it has gone, or belongs to another job. */
bool terminal_borrow(Terminal *terminal);
void terminal_give_back(const Terminal *terminal);

void terminal_write(const Terminal *terminal, const char *text);
void terminal_discard_input(const Terminal *terminal);

/* NULL at the end of the input, or once cancel is readable. */
char *terminal_read_line(const Terminal *terminal, int cancel);
