/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The linker puts these functions between Valgrind's core and its two readers of DWARF: one for
 * source lines, and one for variables. Left to themselves, the readers end the run when they meet
 * something that they do not know.
 */
#include "debuginfo.h"

#include <pub_tool_debuginfo.h>
#include <pub_tool_libcsetjmp.h>
#include <valgrind.h>

#include "options.h"
#include "trace_log.h"

/* Valgrind 3.20 learnt the indexed forms of DWARF 5, which clang uses and GCC does not. */
#define READS_INDEXED_FORMS (__VALGRIND_MAJOR__ > 3 || __VALGRIND_MINOR__ >= 20)
#define FORM_IMPLICIT_CONST 0x21

/* The core's DiSlice. */
typedef struct {
    void *image;
    ULong offset;
    ULong size;
} Section;

/* The readers take their sections by value, one after another, which is how these are passed. */
typedef struct {
    Section info, types, abbreviations, lines, strings[3];
} LineSections;

typedef struct {
    Section info, types, abbreviations, others[READS_INDEXED_FORMS ? 13 : 11];
} VariableSections;

typedef struct {
    DebugInfo *file;
    void *sections;
} Reading;

/* A compilation unit of DWARF 4 that only points to a line program. */
typedef struct __attribute__((packed)) {
    UInt length;
    UShort version;
    UInt abbreviations;
    UChar address_size;
    UChar abbreviation;
    UInt line_program;
} BareUnit;

void vgModuleLocal_img_get(void *bytes, void *image, ULong offset, SizeT size);
void *vgModuleLocal_img_from_local_file(const HChar *path);
void vgModuleLocal_img_done(void *image);
__attribute__((weak)) void VG_(di_load_di)(DebugInfo *file);
extern Bool VG_(clo_read_var_info);

// NOLINTBEGIN(bugprone-reserved-identifier)
static VG_MINIMAL_JMP_BUF(escape);
static bool attempting;
static bool complained;
static bool has_variables;
/* The file whose lines were read last, if its variables are known to be unreadable. */
static const DebugInfo *given_up;

WRAPPER(void, vgPlain_exit, Int status)
{
    if (attempting)
        VG_MINIMAL_LONGJMP(escape);
    __real_vgPlain_exit(status);
}

PRINTF_CHECK(6, 7)
WRAPPER(void, vgPlain_assert_fail, Bool in_core, const HChar *condition, const HChar *source,
        Int line, const HChar *function, const HChar *format, ...)
{
    HChar message[512];
    va_list arguments;

    if (attempting)
        VG_MINIMAL_LONGJMP(escape);
    va_start(arguments, format);
    VG_(vsnprintf)(message, sizeof message, format, arguments);
    va_end(arguments);
    __real_vgPlain_assert_fail(in_core, condition, source, line, function, "%s", message);
}

WRAPPER(void, vgModuleLocal_symerr, const DebugInfo *file, Bool serious, const HChar *message)
{
    complained |= serious;
    __real_vgModuleLocal_symerr(file, serious, message);
}

/* Runs a part of the core, silently unless -v was given, and says whether all went well. */
static bool attempt(void (*action)(void *), void *argument)
{
    /* Looking up a name may make Valgrind read a file that it had put off. */
    if (attempting) {
        action(argument);
        return true;
    }
    attempting = true;
    complained = false;
    log_mute(VG_(clo_verbosity) <= 1);
    if (VG_MINIMAL_SETJMP(escape))
        complained = true;
    else
        action(argument);
    log_mute(false);
    attempting = false;
    return !complained;
}

static void warn(const DebugInfo *file, const HChar *what, const HChar *loss, const HChar *way_out)
{
    VG_(umsg)
    ("Valgrind %d.%d cannot read %s in %s, so the trace %s. %s.\n", __VALGRIND_MAJOR__,
     __VALGRIND_MINOR__, what, printable(VG_(DebugInfo_get_filename)(file), false), loss, way_out);
}

static void warn_of_failure(const DebugInfo *file, const HChar *loss)
{
    warn(file, "all of the debug information", loss,
         "Run with -v for its reasons, or rebuild the file with -gdwarf-4");
}

static void read_lines(void *argument);
static void read_variables(void *argument);

WRAPPER(void, vgModuleLocal_read_debuginfo_dwarf3, DebugInfo *file, LineSections sections)
{
    given_up = NULL;
    if (!attempt(read_lines, &(Reading){file, &sections})) {
        given_up = file;
        warn_of_failure(file, "may lack its source lines and variables");
    } else if (given_up) {
        warn(file, "the DWARF 5", "lacks its local variables",
             "Rebuild the file with -gdwarf-4, or weir with Valgrind 3.20 or later");
    }
}

/* The variables of the C library alone would take seconds to read. */
static bool is_infrastructure(const DebugInfo *file)
{
    const HChar *path = VG_(DebugInfo_get_filename)(file);
    bool is_engine = (Addr)is_infrastructure - VG_(DebugInfo_get_text_avma)(file) <
                     VG_(DebugInfo_get_text_size)(file);

    return VG_STREQN(4, path, "/lib") || VG_STREQN(8, path, "/usr/lib") ||
           VG_(strstr)(path, "/vgpreload_") || is_engine;
}

WRAPPER(void, vgModuleLocal_new_dwarf3_reader, DebugInfo *file, VariableSections sections)
{
    if (options.journal >= 0 || file == given_up || is_infrastructure(file))
        return;
    has_variables = true;
    if (!attempt(read_variables, &(Reading){file, &sections}))
        warn_of_failure(file, "may lack its local variables");
}
// NOLINTEND(bugprone-reserved-identifier)

static ULong take_number(const UChar **next, const UChar *end)
{
    ULong number = 0;

    for (UInt shift = 0; *next < end; shift += 7) {
        UChar byte = *(*next)++;

        number |= (ULong)(byte & 0x7f) << (shift & 63);
        if (byte < 0x80)
            break;
    }
    return number;
}

/* strx, addrx, loclistx, rnglistx, and the sized kinds of the first two. */
static bool is_indexed_form(ULong form)
{
    return form == 0x1a || form == 0x1b || form == 0x22 || form == 0x23 ||
           (form >= 0x25 && form <= 0x2c);
}

static bool uses_indexed_forms(Section abbreviations)
{
    UChar *table = VG_(malloc)("weir.abbreviations", abbreviations.size + 1);
    const UChar *next = table, *end = table + abbreviations.size;
    bool found = false;

    if (abbreviations.size)
        vgModuleLocal_img_get(table, abbreviations.image, abbreviations.offset, abbreviations.size);
    while (next < end && !found) {
        /* A code, a tag, whether it has children, then pairs of an attribute and a form. */
        if (!take_number(&next, end))
            continue;
        take_number(&next, end);
        take_number(&next, end);
        for (ULong attribute = 1; attribute && !found;) {
            attribute = take_number(&next, end);

            ULong form = take_number(&next, end);

            if (form == FORM_IMPLICIT_CONST)
                take_number(&next, end);
            found = is_indexed_form(form);
        }
    }
    VG_(free)(table);
    return found;
}

/* Writes a unit for each line program, and returns how many bytes that took. */
static ULong write_bare_units(Int fd, Section lines)
{
    ULong size = 0;
    UInt length;

    for (ULong at = 0; at + sizeof length < lines.size; at += sizeof length + (ULong)length) {
        BareUnit unit = {sizeof unit - sizeof unit.length, 4, 0, sizeof(Addr), 1, at};

        vgModuleLocal_img_get(&length, lines.image, lines.offset + at, sizeof length);
        VG_(write)(fd, &unit, sizeof unit);
        size += sizeof unit;
    }
    return size;
}

/* The line programs are readable, and only the units that lead to them are not. So the reader gets
 * other units. */
static void read_lines_alone(DebugInfo *file, LineSections sections)
{
    /* Code 1: a compilation unit with no children, and only its line program's offset. */
    static const UChar table[] = {1, 0x11, 0, 0x10, 0x17, 0, 0, 0};
    Int fd = sr_Res(VG_(do_syscall)(__NR_memfd_create, (UWord) "units", 0, 0, 0, 0, 0, 0, 0));
    HChar path[32];

    VG_(write)(fd, table, sizeof table);

    ULong size = write_bare_units(fd, sections.lines);

    VG_(sprintf)(path, "/proc/self/fd/%d", fd);

    void *image = vgModuleLocal_img_from_local_file(path);

    VG_(close)(fd);
    sections.abbreviations = (Section){image, 0, sizeof table};
    sections.info = (Section){image, sizeof table, size};
    __real_vgModuleLocal_read_debuginfo_dwarf3(file, sections);
    vgModuleLocal_img_done(image);
}

static void read_lines(void *argument)
{
    const Reading *reading = argument;
    const LineSections *sections = reading->sections;

    if (!READS_INDEXED_FORMS && uses_indexed_forms(sections->abbreviations)) {
        given_up = reading->file;
        read_lines_alone(reading->file, *sections);
    } else {
        __real_vgModuleLocal_read_debuginfo_dwarf3(reading->file, *sections);
    }
}

static void read_variables(void *argument)
{
    const Reading *reading = argument;

    __real_vgModuleLocal_new_dwarf3_reader(reading->file, *(VariableSections *)reading->sections);
}

void debuginfo_prepare(void)
{
    VG_(clo_read_var_info) = True;
}

void debuginfo_catch_up(void)
{
    static UInt epoch;

    if (!VG_(di_load_di) || epoch == VG_(current_DiEpoch)().n)
        return;
    epoch = VG_(current_DiEpoch)().n;
    for (const DebugInfo *file = NULL; (file = VG_(next_DebugInfo)(file));) {
        if (!is_infrastructure(file))
            VG_(di_load_di)((DebugInfo *)file);
    }
}

bool debuginfo_has_variables(void)
{
    return has_variables;
}

static XArray *sentences[2];

static void describe(void *address)
{
    VG_(get_data_description)(sentences[0], sentences[1], VG_(current_DiEpoch)(), (Addr)address);
}

HChar *debuginfo_describe(Addr address)
{
    if (!has_variables)
        return NULL;
    for (UInt i = 0; i < COUNT_OF(sentences); i++) {
        if (!sentences[i])
            sentences[i] = VG_(newXA)(VG_(malloc), "weir.description", VG_(free), sizeof(HChar));
        VG_(dropTailXA)(sentences[i], VG_(sizeXA)(sentences[i]));
    }
    return attempt(describe, (void *)address) ? VG_(indexXA)(sentences[0], 0) : NULL;
}
