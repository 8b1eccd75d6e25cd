/* Makes one i386 system call from a 64-bit program. A rule sees it as syscall32(20, ...). */
#include <stdio.h>
#include <string.h>

enum { I386_GETPID = 20 };

int main(void)
{
    int result = I386_GETPID;

    __asm__ volatile("int $0x80"
                     : "+a"(result)
                     : "b"(1), "c"(2), "d"(3), "S"(4), "D"(5)
                     : "r8", "r9", "r10", "r11", "memory");
    printf("getpid: %s\n", result < 0 ? strerror(-result) : "allowed");
    return result < 0;
}
