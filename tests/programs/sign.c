/* Two branches on a named integer, or with an argument, a load through an unnamed byte. */
#include "../../include/weir/taintgrind.h"

static int sign_of(int number)
{
    if (number == 0)
        return 0;
    if (number < 0)
        return -1;
    return 1;
}

int main(int argc, char **argv)
{
    int number = 1000;
    unsigned char index = 0;

    if (argc > 1) {
        TNT_MAKE_MEM_TAINTED(&index, 1);
        return argv[1][index];
    }
    TNT_START_PRINT();
    TNT_MAKE_MEM_TAINTED_NAMED(&number, 4, "myint");
    number = sign_of(number);
    TNT_STOP_PRINT();
    return number;
}
