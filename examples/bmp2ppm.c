/* Converts a 24-bit BMP image to PPM: something to follow with weir taint.
 *
 *   cc -g -o bmp2ppm bmp2ppm.c
 *   weir taint --file photo.bmp -o run.html -- ./bmp2ppm photo.bmp photo.ppm
 */
#include <stdint.h>
#include <stdio.h>

enum { HEADER = 54, WIDEST = 4096 };

static uint32_t little32(const uint8_t *bytes)
{
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static int convert(FILE *in, FILE *out)
{
    uint8_t header[HEADER], row[WIDEST * 3], flipped[WIDEST * 3];

    if (fread(header, HEADER, 1, in) != 1 || header[0] != 'B' || header[1] != 'M')
        return 1;
    size_t width = little32(header + 18), height = little32(header + 22);
    if (width > WIDEST || header[28] != 24)
        return 1;
    setbuf(out, NULL);
    fprintf(out, "P6\n%zu %zu\n255\n", width, height);

    size_t stride = (width * 3 + 3) & ~3U;
    while (height--) {
        fseek(in, (long)(little32(header + 10) + height * stride), SEEK_SET);
        if (fread(row, stride, 1, in) != 1)
            return 1;
        for (size_t i = 0; i < width * 3; i++)
            flipped[i] = row[i / 3 * 3 + 2 - i % 3];
        fwrite(flipped, 3, width, out);
    }
    return 0;
}

int main(int argc, char **argv)
{
    FILE *in = argc == 3 ? fopen(argv[1], "rb") : NULL;
    FILE *out = in ? fopen(argv[2], "wb") : NULL;
    int status = out ? convert(in, out) : 1;

    if (in)
        fclose(in);
    return (out && fclose(out) != 0) || status;
}
