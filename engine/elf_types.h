/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * ELF's headers, in the width of this engine.
 */
#pragma once

#include <elf.h>

#if defined(VGA_amd64)
typedef Elf64_Ehdr FileHeader;
typedef Elf64_Shdr Section;
#else
typedef Elf32_Ehdr FileHeader;
typedef Elf32_Shdr Section;
#endif
