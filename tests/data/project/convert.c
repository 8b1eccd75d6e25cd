/* Copies the width of a PNG to where a BMP has it. */
#include <stdio.h>

int main(int argc, char **argv)
{
    unsigned char png[24], bmp[22] = "BM";
    FILE *in = argc == 3 ? fopen(argv[1], "rb") : NULL, *out = in ? fopen(argv[2], "wb") : NULL;

    if (!out || !fread(png, sizeof png, 1, in) || png[17] > 0x7f)
        return 1;
    for (int i = 0; i < 4; i++)
        bmp[18 + i] = png[19 - i];
    return !fwrite(bmp, sizeof bmp, 1, out);
}
