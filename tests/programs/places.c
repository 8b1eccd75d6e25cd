/* Copies a picture's size from a PNG header into a BMP header. It is both C and C++. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __cplusplus
namespace picture
{
#endif

static inline __attribute__((always_inline)) void check_depth(unsigned char depth)
{
    if (depth == 16) /* inlined */
        exit(3);
}

__attribute__((noinline)) void check_header(const unsigned char *png, size_t signature_size)
{
    if (memcmp(png, "\x89PNG\r\n\x1a\n", signature_size) != 0) /* signature */
        exit(1);
    if (png[16] | png[17]) /* too wide */
        _exit(2);
    check_depth(png[24]);
}

#ifdef __cplusplus
}
using picture::check_header;
#endif

int main(int count, char **words)
{
    unsigned char png[33];
    unsigned char bmp[26] = {'B', 'M'};
    volatile size_t signature_size = 8;

    if (count != 3 || read(open(words[1], O_RDONLY), png, sizeof png) != sizeof png)
        return 1;
    check_header(png, signature_size);
    memcpy(bmp + 18, png + 16, 8);
    if (png[25] == 1)
        __asm__ volatile("vpxord %zmm0, %zmm0, %zmm0"); /* AVX-512 */
    if (png[25] == 3)
        *(volatile char *)signature_size = 0;                           /* crash */
    return write(creat(words[2], 0666), bmp, sizeof bmp) != sizeof bmp; /* save */
}
