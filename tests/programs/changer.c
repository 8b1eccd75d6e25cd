/* Changes the files of its directory in each of the ways that would lose their contents. */
#include <assert.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void overwrite(const char *path)
{
    assert(write(open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644), "new", 3) == 3);
}

static void look_into(const char *path)
{
    assert(open(path, O_RDONLY) >= 0);
}

int main(void)
{
    look_into("link");
    overwrite("opened");
    assert(truncate("truncated", 0) == 0);
    assert(rename("moved", "replaced") == 0);
    assert(unlink("removed") == 0);
    assert(link("linked", "alias") == 0);
    overwrite("alias");
    look_into("linked");

    overwrite("made");
    assert(rename("made", "renamed") == 0);
    look_into("renamed");

    assert(rename("folder", "elsewhere") == 0);
    assert(readdir(opendir("elsewhere")));
    overwrite("elsewhere/inner");
    assert(access("probed", F_OK) == 0 && access("absent", F_OK) < 0);
    return 0;
}
