#include "sandbox/memory.h"

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include "sandbox/identity.h"

enum { USUAL_STRING_BYTES = 256 };

static int transfer(__typeof__(process_vm_readv) *copy, pid_t tid, uint64_t address, void *buffer,
                    size_t size)
{
    WITH_OWN_PRIVILEGES;
    struct iovec local = {buffer, size};
    struct iovec remote = {GSIZE_TO_POINTER(address), size};
    ssize_t length = copy(tid, &local, 1, &remote, 1, 0);

    if (length < 0)
        return errno == EFAULT || errno == ESRCH ? errno : EPERM;
    return (size_t)length == size ? 0 : EFAULT;
}

int memory_read(pid_t tid, uint64_t address, void *buffer, size_t size)
{
    return transfer(process_vm_readv, tid, address, buffer, size);
}

int memory_write(pid_t tid, uint64_t address, const void *buffer, size_t size)
{
    return transfer(process_vm_writev, tid, address, (void *)buffer, size);
}

bool memory_is_supported(void)
{
    char byte = 0;

    return memory_read(getpid(), (uintptr_t)&byte, &byte, sizeof byte) == 0;
}

int memory_read_string(pid_t tid, uint64_t address, char *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        /* Never across a page, since the next one may be unmapped. */
        size_t length = MIN(size - done, PAGE_SIZE - (address + done) % PAGE_SIZE);
        if (done == 0)
            length = MIN(length, USUAL_STRING_BYTES);

        int failure = memory_read(tid, address + done, buffer + done, length);
        if (failure)
            return failure;
        if (memchr(buffer + done, '\0', length))
            return 0;
        done += length;
    }
    return ENAMETOOLONG;
}
