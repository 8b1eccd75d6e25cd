#include "sandbox/image.h"

#include <string.h>

#include "sandbox/descriptor.h"
#include "sandbox/procfs.h"
#include "sandbox/spec.h"
#include "sandbox/stand_in.h"

static Image *new_image(void)
{
    return g_rc_box_dup(sizeof(Image), &(Image){.program = -1});
}

Image *image_of_command(char **argv)
{
    Image *image = new_image();

    image->path = g_strdup(argv[0]);
    image->argv = g_strdupv(argv);
    return image;
}

static char **read_arguments(pid_t tid)
{
    g_autoptr(GString) line = procfs_read(tid, "cmdline");
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();

    for (size_t at = 0; line && at < line->len; at += strlen(line->str + at) + 1)
        g_strv_builder_add(arguments, line->str + at);
    return g_strv_builder_end(arguments);
}

Image *image_read(pid_t tid, const NextImage *next)
{
    Image *image = new_image();

    image->argv = read_arguments(tid);
    image->script = g_strdup(next->script);
    if (next->stand_in && next->stand_in->spelling) {
        g_auto(GStrv) given = image->argv;
        image->argv = stand_in_arguments(next->stand_in, given);
        image->stand_in = g_atomic_rc_box_acquire(next->stand_in);
    } else {
        image->path = procfs_read_link(tid, "exe");
    }
    if (!image->path)
        image->path = g_strdup(next->path ? next->path : image->argv[0] ? image->argv[0] : "?");
    return image;
}

static void clear_image(void *data)
{
    Image *image = data;

    g_free(image->path);
    g_free(image->script);
    g_strfreev(image->argv);
    close_fd(&image->program);
    g_clear_pointer(&image->stand_in, stand_in_release);
    if (image->settings)
        g_string_free(image->settings, true);
}

void image_release(Image *image)
{
    g_rc_box_release_full(image, clear_image);
}

bool image_equal(const Image *a, const Image *b)
{
    return g_str_equal(a->path, b->path) &&
           g_strv_equal((const char *const *)a->argv, (const char *const *)b->argv);
}

/* A name with a slash in it stands for that whole path. */
static bool is_called(const char *path, const char *name)
{
    return path && (g_str_equal(path, name) || g_str_equal(basename(path), name));
}

static bool matches(const Process *process, const SpareRule *rule)
{
    const Image *image = process->image;

    if (!is_called(image->path, rule->name) && !is_called(image->script, rule->name) &&
        !is_called(process->exec_name, rule->name))
        return false;

    g_autofree char *line = g_strjoinv(" ", image->argv);
    return (rule->ignore_case ? strcasestr : strstr)(line, rule->text) != NULL;
}

bool image_is_spared(const Process *process, const GPtrArray *rules)
{
    for (guint i = 0; i < rules->len; i++) {
        if (matches(process, rules->pdata[i]))
            return true;
    }
    return false;
}
