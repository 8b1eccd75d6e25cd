/* Reads the file "in", and its own memory, in ways that taint does not follow. */
#include "routes.h"

#include <linux/aio_abi.h>

int main(void)
{
    static char buffer[16];
    aio_context_t context = 0;
    struct io_event event;
    struct iocb request = {.aio_lio_opcode = IOCB_CMD_PREAD,
                           .aio_fildes = MUST(open("in", O_RDONLY)),
                           .aio_buf = (unsigned long)buffer,
                           .aio_nbytes = 8};

    MUST(read(request.aio_fildes, buffer, 1));
    MUST(syscall(SYS_io_setup, 1, &context));
    for (int i = 0; i < 2; i++) {
        MUST(syscall(SYS_io_submit, context, 1, &(struct iocb *){&request}));
        MUST(syscall(SYS_io_getevents, context, 1, 1, &event, NULL));
    }
    /* libaio reads the ring itself. */
    if (!*(volatile unsigned *)(context + sizeof(unsigned)))
        return 1;
    MUST(process_vm_readv(getpid(), &(struct iovec){buffer + 8, 8}, 1, &(struct iovec){buffer, 8},
                          1, 0));
    return 0;
}
