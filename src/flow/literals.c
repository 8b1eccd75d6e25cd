#include "flow/literals.h"

#include <string.h>

#include "instrument/libdw.h"
#include "instrument/module.h"

enum { SHORTEST = 2, LONGEST = 24 };

/* Formats and sentences are what a program writes, and not what it reads. */
static bool is_word(const char *text, size_t length)
{
    if (length < SHORTEST || length > LONGEST || memchr(text, '%', length))
        return false;
    for (size_t i = 0; i < length; i++) {
        if (!g_ascii_isgraph(text[i]) && (text[i] != ' ' || i + 1 < length))
            return false;
    }
    return true;
}

static void add_words(const Elf_Data *data, GPtrArray *words, guint most)
{
    const char *text = data->d_buf;

    for (size_t at = 0, length; at < data->d_size && words->len < most; at += length + 1) {
        length = strnlen(text + at, data->d_size - at);
        if (is_word(text + at, length))
            g_ptr_array_add(words, g_bytes_new(text + at, length));
    }
}

void literals_read(const char *program, GPtrArray *words, guint most)
{
    g_autofree char *path = g_find_program_in_path(program);
    Module *module = path && libdw_load() ? module_open(path) : NULL;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL;
         module && (section = libdw.elf_nextscn(module_file(module), section));) {
        if (!libdw.gelf_getshdr(section, &header) || header.sh_type != SHT_PROGBITS ||
            (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != SHF_ALLOC)
            continue;

        const Elf_Data *data = libdw.elf_getdata(section, NULL);
        if (data && data->d_buf)
            add_words(data, words, most);
    }
    module_free(module);
}
