#include <string.h>

#include "instrument/reading.h"
#include "report/flow_words.h"
#include "report/printable.h"
#include "report/report.h"
#include "report/words.h"

/* In 64-bit code, and in any 32-bit code that Valgrind refuses. */
#define AVX512_PREFIX "62"

static const struct {
    Loss loss;
    const char *sentence;
} admissions[] = {
    {LOSS_DAMAGE, "The engine's journal was damaged, perhaps by a stray write of the program's, "
                  "so flows may be missing or wrong."},
    {LOSS_UNKNOWN_ORIGIN, "Some tainted bytes have no known origin, since only 4 GiB of input can "
                          "be told apart. Follow less input."},
    {LOSS_COARSE, "Some output depends on too many separate ranges to list. Those flows are marked "
                  "coarse, and their origins include bytes in between."},
    {LOSS_PROCESS, "The flows of processes that are not in the report are left out."},
    {LOSS_TOO_MANY_ORIGINS, "There are more than 67 million ranges of origin, and the rest are "
                            "left out. Follow less input, or use --no-origins."},
    {LOSS_TOO_MANY_PLACES,
     "There are more than a million names or sinks, and the rest are left out."},
};

void notes_admit(WeirReport *report, unsigned losses)
{
    for (size_t i = 0; i < G_N_ELEMENTS(admissions); i++) {
        if (losses & admissions[i].loss)
            report_add_incomplete(report, admissions[i].sentence);
    }
}

static void explain_instruction(GString *out, const char *bytes, const WeirLocation *location)
{
    bool is_avx512 = g_str_has_prefix(bytes, AVX512_PREFIX);

    g_string_append_printf(out, "Valgrind cannot run the %sinstruction at ",
                           is_avx512 ? "AVX-512 " : "");
    words_append_location(out, location, NULL);
    g_string_append(out, ", so the program got SIGILL there (bytes ");
    printable_append(out, bytes);
    g_string_append(out, is_avx512 ? "). Build it without -march=native, or with -mno-avx512f."
                                   : "). Build it without -march=native, for a processor no newer "
                                     "than -march=x86-64-v3.");
}

static void explain_fault(GString *out, const WeirProcess *process, const WeirLocation *location)
{
    g_string_append_printf(out, "Process %u ", process->id);
    words_append_exit(out, process->exit);
    g_string_append(out, " at ");
    words_append_location(out, location, NULL);
    g_string_append(out, ", so its flows end there.");
}

void notes_take(WeirReport *report, const WeirProcess *process, const NoteRecord *note,
                const char *text, const WeirLocation *location)
{
    g_autoptr(GString) sentence = g_string_new(NULL);

    if (note->note == NOTE_INSTRUCTION)
        explain_instruction(sentence, text, location);
    else if (note->note == NOTE_FAULT)
        explain_fault(sentence, process, location);
    else
        printable_append(sentence, text);
    report_add_incomplete(report, sentence->str);
}
