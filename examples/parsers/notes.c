/* Commands that keep notes in slots. The selection outlives the note that it points to. */
#include "input.h"

typedef struct {
    int views;
} Note;

static Note *slots[4];
static Note *selected;

static void obey(const char *verb, Note **slot)
{
    if (strcmp(verb, "new") == 0 && !*slot) {
        *slot = calloc(1, sizeof **slot);
    } else if (strcmp(verb, "select") == 0) {
        selected = *slot;
    } else if (strcmp(verb, "erase") == 0) {
#ifdef FIXED
        if (selected == *slot)
            selected = NULL;
#endif
        free(*slot);
        *slot = NULL;
    } else if (strcmp(verb, "show") == 0 && selected) {
        printf("%d views\n", ++selected->views); /* FAULT */
    }
}

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    char verb[16];
    unsigned slot;

    while (fscanf(stream, "%15s %u", verb, &slot) == 2)
        obey(verb, &slots[slot % 4]);
    return 0;
}
