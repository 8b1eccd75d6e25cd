/* The ways into the observer and out of it.
 *
 * The program never sees a thread in here: at a signal, the supervisor moves it back to libc's own
 * instruction, or on past it. src/sandbox/observer_signal.c tells how from the labels, so the two
 * change together. */
#include <asm/unistd.h>

#include "observer/records.h"

#define PROT_READ_WRITE 3
#define MAP_SHARED_FIXED 0x11
#define MADV_DONTNEED 4

    .section .header, "ax"
    .globl observer_header
    .hidden observer_header
observer_header:
    .irp label, start, enter, tried, taken, saved, called, published, leave, releasing, released, end
    .short \label - observer_header
    .endr
is_off:
    .short 0
last_frame:
    .quad 0
boot_page:
    .quad 0
loader_entry:
    .quad 0
shapes:
    .zero OBSERVER_CALL_NUMBERS

/* Before the loader's first instruction, with the descriptor of the logs in rax. If they cannot be
 * mapped, zeros stand in their place, and every call is trapped. */
start:
    mov %rax, %r8
    lea observer_header + OBSERVER_CODE_BYTES(%rip), %rdi
    mov $OBSERVER_LOGS_BYTES, %esi
    mov $PROT_READ_WRITE, %edx
    mov $MAP_SHARED_FIXED, %r10d
    xor %r9d, %r9d
    mov $__NR_mmap, %eax
    syscall
    mov %r8, %rdi
    mov $__NR_close, %eax
    syscall

    /* The supervisor wrote over a page of the loader. Dropping that copy brings the file's back. */
    mov boot_page(%rip), %rdi
    mov $4096, %esi
    mov $MADV_DONTNEED, %edx
    mov $__NR_madvise, %eax
    syscall
    .irp register, eax, ebx, ecx, edx, esi, edi, r8d, r10d, r11d
    xor %\register, %\register
    .endr
    jmp *loader_entry(%rip)

/* From a trampoline, with the registers of a system call, and its instruction's address in rcx.
 * Only r11 is free, and the program's stack may have no room. */
enter:
    cmp $OBSERVER_CALL_NUMBERS, %rax
    jae released
    lea shapes(%rip), %r11
    cmpb $0, (%r11, %rax)
    je released
    cmpb $0, is_off(%rip)
    jne released
    cmpb $0, observer_header + OBSERVER_CODE_BYTES(%rip)
    je released
    lea observer_header + OBSERVER_STACK_BYTES - FRAME_BYTES(%rip), %r11
1:  sub $OBSERVER_STACK_BYTES, %r11
    cmp last_frame(%rip), %r11
    jb released
    lock btsl $0, FRAME_TAKEN(%r11)
tried:
    jc 1b
taken:
    .set at, FRAME_ARGUMENTS
    .irp register, rdi, rsi, rdx, r10, r8, r9, rbx, rbp, r12, r13, r14, r15, rsp, rcx, rax
    mov %\register, at(%r11)
    .set at, at + 8
    .endr
    mov %r11, %rsp
saved:
    mov %rsp, %rdi
    call observe
    mov %eax, %r11d
    .set at, FRAME_ARGUMENTS
    .irp register, rdi, rsi, rdx, r10, r8
    mov at(%rsp), %\register
    .set at, at + 8
    .endr
    mov FRAME_RESULT(%rsp), %rax
    cmp $VERDICT_ANSWERED, %r11d
    je called
    mov FRAME_NUMBER(%rsp), %rax
    mov FRAME_SITE(%rsp), %rcx
    cmp $VERDICT_TRAP, %r11d
    je leave
    movabs $OBSERVER_PASS, %r9
    syscall
called:
    lea observer_header + OBSERVER_CODE_BYTES(%rip), %r9
    mov FRAME_COUNTER(%rsp), %ecx
    mov FRAME_AMOUNT(%rsp), %r11d
    test %r11d, %r11d
    jz published
    lock add %r11d, (%r9, %rcx)
published:
    mov FRAME_SITE(%rsp), %rcx
    add $2, %rcx
leave:
    mov FRAME_ARGUMENTS + 5 * 8(%rsp), %r9
    mov %rsp, %r11
    mov FRAME_STACK(%rsp), %rsp
releasing:
    movl $0, FRAME_TAKEN(%r11)
released:
    jmp *%rcx

    .section .note.GNU-stack, "", @progbits
