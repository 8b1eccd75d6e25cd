/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "host.h"

#include "journal.h"
#include "options.h"
#include "supervisor.h"

Exchange *exchange;

void host_connect(void)
{
    SysRes mapped = VG_(am_shared_mmap_file_float_valgrind)(
        sizeof(Exchange), VKI_PROT_READ | VKI_PROT_WRITE, options.journal, journal->size);

    tl_assert(!sr_isError(mapped));
    exchange = (Exchange *)sr_Res(mapped);
}

void host_ring(void)
{
    __atomic_add_fetch(&exchange->bell, 1, __ATOMIC_SEQ_CST);
    own_call(__NR_futex, (UWord)&exchange->bell, VKI_FUTEX_WAKE, 1, 0, 0, 0);
}

void host_await_change(uint32_t *word, UInt value)
{
    while (__atomic_load_n(word, __ATOMIC_ACQUIRE) == value)
        own_call(__NR_futex, (UWord)word, VKI_FUTEX_WAIT, value, 0, 0, 0);
}

void host_await_order(void)
{
    host_await_change(&exchange->order, exchange->finished);
}

void host_finish_order(Int status)
{
    exchange->run.status = status;
    __atomic_store_n(&exchange->finished, exchange->taken, __ATOMIC_RELEASE);
    host_ring();
}
