/* One flat piece of read-only code that runs at any address. */
OUTPUT_FORMAT(binary)
SECTIONS
{
    .text 0 : { *(.header) *(.text .text.*) *(.rodata .rodata.*) end = .; }
    .data : { *(.data .data.* .bss .bss.* .got) }
    ASSERT(SIZEOF(.data) == 0, "the observer has no writable data")
    ASSERT(end <= 0x2400, "the trampolines need the rest of OBSERVER_CODE_BYTES")
    /DISCARD/ : { *(*) }
}
