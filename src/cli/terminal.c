#include "cli/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ttydefaults.h>
#include <unistd.h>

/* xterm's private modes: wrapping, the cursor; then the mouse, focus reports, bracketed paste and
 * frozen output. */
#define MODES_ON "7;25"
#define MODES_OFF "9;1000;1002;1003;1004;2004;2026"

static const char clearing[] =
    "\030\033\\"       /* end a sequence that was left open */
    "\033[4i"          /* output goes to the screen, and not to a printer */
    "\0337\033[r\0338" /* all of the screen scrolls */
    "\033[?" MODES_ON ";" MODES_OFF "s\033[?" MODES_ON "h\033[?" MODES_OFF "l"
    "\033(B\017\033[0m" /* plain letters, none hidden */
    "\r\n\033[J";
static const char restoring[] = "\033[0m\033[?" MODES_ON ";" MODES_OFF "r";
/* Direct colours do not depend on the palette, which then need not be reset. */
static const char white_on_black[] = "\033[38;2;255;255;255;48;2;0;0;0m";
static const char default_colours[] = "\033]110\033\\\033]111\033\\";

enum { LINE_BYTES = 4096, MOST_ANCESTORS = 4096 };

void terminal_open(Terminal *terminal)
{
    terminal->fd = open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY);
}

static bool read_kin(pid_t pid, pid_t *parent, pid_t *group)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
    g_autofree char *text = NULL;
    char *next = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    if (!next || strlen(next) < strlen(") S "))
        return false;

    *parent = (pid_t)strtol(next + strlen(") S "), &next, 10);
    *group = (pid_t)strtol(next, NULL, 10);
    return true;
}

static bool descends_from_weir(pid_t pid)
{
    pid_t group = 0;

    for (int i = 0; i < MOST_ANCESTORS && pid != getpid(); i++) {
        if (!read_kin(pid, &pid, &group))
            return false;
    }
    return pid == getpid();
}

static bool has_outsider(pid_t group)
{
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);

    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        pid_t pid = (pid_t)strtol(name, NULL, 10);
        pid_t parent = 0;
        pid_t its_group = 0;
        if (pid > 0 && read_kin(pid, &parent, &its_group) && its_group == group &&
            !descends_from_weir(parent))
            return true;
    }
    return !processes;
}

/* The line's speed, size and parity stay. */
static struct termios sane_modes(struct termios modes)
{
    modes.c_iflag = ICRNL | (modes.c_iflag & IUTF8);
    modes.c_oflag = OPOST | ONLCR;
    modes.c_lflag = ISIG | ICANON | ECHO | ECHOE | ECHOK | ECHOCTL;
    modes.c_cflag |= CREAD;
    cc_t erase = modes.c_cc[VERASE] == '\b' ? '\b' : CERASE;
    /* That leaves no Ctrl-Z, which would hand a borrowed terminal to the shell. */
    memset(modes.c_cc, _POSIX_VDISABLE, sizeof modes.c_cc);
    modes.c_cc[VERASE] = erase;
    modes.c_cc[VKILL] = CKILL;
    modes.c_cc[VINTR] = CINTR;
    modes.c_cc[VEOF] = CEOF;
    modes.c_cc[VMIN] = 1;
    return modes;
}

static bool takes_sequences(void)
{
    const char *kind = g_getenv("TERM");

    return kind && *kind && !g_str_equal(kind, "dumb");
}

static bool has_direct_colour(void)
{
    const char *depth = g_getenv("COLORTERM");

    return g_strcmp0(depth, "truecolor") == 0 || g_strcmp0(depth, "24bit") == 0;
}

/* SIGTTOU is blocked, so none of this stops weir. */
bool terminal_borrow(Terminal *terminal)
{
    int fd = terminal->fd;

    terminal->foreground = tcgetpgrp(fd);
    if (terminal->foreground < 0 || tcgetattr(fd, &terminal->modes) != 0)
        return false;
    if (terminal->foreground != getpgrp() &&
        (has_outsider(terminal->foreground) || tcsetpgrp(fd, getpgrp()) != 0))
        return false;

    struct termios sane = sane_modes(terminal->modes);
    tcsetattr(fd, TCSANOW, &sane);
    tcflow(fd, TCOON);
    if (takes_sequences()) {
        terminal_write(terminal, clearing);
        terminal_write(terminal, has_direct_colour() ? white_on_black : default_colours);
    } else {
        terminal_write(terminal, "\n");
    }
    terminal_discard_input(terminal);
    return true;
}

void terminal_give_back(const Terminal *terminal)
{
    if (takes_sequences())
        terminal_write(terminal, restoring);
    terminal_discard_input(terminal);
    tcsetattr(terminal->fd, TCSANOW, &terminal->modes);
    if (terminal->foreground != getpgrp())
        tcsetpgrp(terminal->fd, terminal->foreground);
}

void terminal_write(const Terminal *terminal, const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(terminal->fd, text, left));
        if (written <= 0)
            return;
        text += written;
        left -= (size_t)written;
    }
}

void terminal_discard_input(const Terminal *terminal)
{
    tcflush(terminal->fd, TCIFLUSH);
}

char *terminal_read_line(const Terminal *terminal, int cancel)
{
    struct pollfd sources[] = {{terminal->fd, POLLIN, 0}, {cancel, POLLIN, 0}};
    char line[LINE_BYTES];
    ssize_t length = -1;

    /* A Ctrl-C, or a pager that reads the same terminal, may take the line after the poll. */
    int flags = fcntl(terminal->fd, F_GETFL);
    fcntl(terminal->fd, F_SETFL, flags | O_NONBLOCK);
    while (TEMP_FAILURE_RETRY(poll(sources, G_N_ELEMENTS(sources), -1)) > 0 &&
           !sources[1].revents) {
        length = read(terminal->fd, line, sizeof line);
        if (length >= 0 || errno != EAGAIN)
            break;
    }
    fcntl(terminal->fd, F_SETFL, flags);
    return length > 0 && line[length - 1] == '\n' ? g_strndup(line, length - 1) : NULL;
}
