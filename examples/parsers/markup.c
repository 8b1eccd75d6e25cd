/* Tags with attributes. An image is taken to have a source. */
#include "input.h"

static const char *attribute(char **words, int count, const char *prefix)
{
    for (int i = 1; i < count; i++) {
        if (strncmp(words[i], prefix, strlen(prefix)) == 0)
            return words[i] + strlen(prefix);
    }
    return NULL;
}

static void read_tag(char *tag)
{
    char *words[8];
    int count = 0;

    for (char *word = strtok(tag, " "); word && count < 8; word = strtok(NULL, " "))
        words[count++] = word;
    if (count && strcmp(words[0], "link") == 0) {
        const char *target = attribute(words, count, "to=");
        puts(target ? target : "nowhere");
    } else if (count && strcmp(words[0], "image") == 0 && attribute(words, count, "alt=")) {
        const char *source = attribute(words, count, "src=");
#ifdef FIXED
        if (!source)
            return;
#endif
        puts(source[0] == '/' ? "absolute" : "relative"); /* FAULT */
    }
}

int main(int argc, char **argv)
{
    static char text[1024];

    if (!fread(text, 1, sizeof text - 1, open_input(argc, argv)))
        return 1;
    for (char *open = text, *close; (open = strchr(open, '<')) && (close = strchr(open, '>'));) {
        *close = '\0';
        read_tag(open + 1);
        open = close + 1;
    }
    return 0;
}
