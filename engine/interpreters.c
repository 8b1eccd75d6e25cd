/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Input in a format or a shell command is no fault. Input that printf or the shell obeys is.
 */
#include "blame.h"
#include "faults.h"
#include "hooks.h"
#include "kernel.h"
#include "options.h"
#include "routines.h"
#include "server.h"

#define LONGEST_TEXT 4096

/* Offers the host an input with this text where the program's text has a run of its bytes. */
static void add_lead(const HChar *text, const HChar *replacement)
{
    SizeT size = VG_(strlen)(replacement), matched = 0;
    ULong offset, next = 0;

    for (SizeT i = 0; i < LONGEST_TEXT && text[i] && matched < size; i++, next = offset + 1) {
        if (!blame_offset((Addr)text + i, &offset))
            matched = offset = 0;
        else
            matched = matched && offset == next ? matched + 1 : 1;
    }

    UInt count = exchange->run.lead_count;
    if (matched < size || count >= LEAD_LIMIT)
        return;
    exchange->leads[count] = (Lead){.offset = next - size, .size = size};
    VG_(memcpy)(exchange->leads[count].text, replacement, size);
    exchange->run.lead_count = count + 1;
}

static bool is_constant(const void *text)
{
    const NSegment *segment = VG_(am_find_nsegment)((Addr)text);

    return !segment || !segment->hasW;
}

/* Whether the byte is the input's, or may be. */
static bool take_blame(const HChar *byte)
{
    Label set = blame_set_of_memory((Addr)byte, 1);

    blame_set(set);
    return set || !options.origins;
}

/* A program may well let its input choose one conversion, for an argument that it supplies. */
void interpreters_check_format(const HChar *format)
{
    UInt conversions = 0;
    bool stores = false;

    if (is_constant(format))
        return;
    for (const HChar *at = format; (at = VG_(strchr)(at, '%')); at += *at != '\0') {
        const HChar *percent = at++;

        at += VG_(strspn)(at, "0123456789#-+ '.*$hlLqjztI");
        if (!*at || !VG_(strchr)("diouxXeEfFgGaAcspn", *at) || !take_blame(percent))
            continue;
        take_blame(at);
        conversions++;
        stores |= *at == 'n';
    }
    if ((stores || conversions > 2) && faults_alarm(2 * conversions + stores))
        fault_raise(FAULT_FORMAT, NULL, "the input put %s into a format",
                    stores ? "%n" : "three or more conversions");
    faults_doubt();
    if (options.origins) {
        add_lead(format, "%n");
        add_lead(format, "%p%p%p");
    }
}

static bool is_shell(const HChar *name)
{
    static const HChar *const SHELLS[] = {"sh", "dash", "bash", "ash", "ksh", "zsh"};
    const HChar *slash = VG_(strrchr)(name, '/');

    name = slash ? slash + 1 : name;
    for (UInt i = 0; i < COUNT_OF(SHELLS); i++) {
        if (VG_STREQ(name, SHELLS[i]))
            return true;
    }
    return false;
}

/* The command of "sh -c", or NULL. */
static const HChar *command_of(const HChar *const *arguments)
{
    const HChar *words[4] = {NULL};

    for (UInt i = 0; i < COUNT_OF(words) && program_can_read((Addr)&arguments[i], sizeof(Addr));
         i++) {
        if (!(words[i] = program_string((Addr)arguments[i])))
            break;
    }
    if (!words[2] || !is_shell(words[0]) || !VG_STREQ(words[1], "-c"))
        return NULL;
    return VG_STREQ(words[2], "--") ? words[3] : words[2];
}

/* How many of the input's bytes start another command, given the quotes around them. */
static UInt count_operators(const HChar *command)
{
    HChar quote = 0;
    UInt count = 0;

    for (const HChar *at = command; *at; at++) {
        if (*at == quote)
            quote = 0;
        else if (quote == '\'')
            continue;
        else if (*at == '\\')
            at += at[1] != '\0';
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
        else if (*at == '`' || (*at == '$' && at[1] == '(') || (!quote && VG_(strchr)(";&|", *at)))
            count += take_blame(at);
    }
    return count;
}

void interpreters_check_exec(ThreadId thread, const HChar *const *arguments)
{
    const HChar *command = command_of(arguments);

    if (!command)
        return;
    if (server_is_own_image && exchange->run.touched_input)
        process_pass_option(OPTION_STAND_ASIDE);
    if (is_constant(command))
        return;
    faults_at(VG_(get_IP)(thread) - 2, VG_(get_SP)(thread));

    UInt operators = count_operators(command);
    if (operators && faults_alarm(operators))
        fault_raise(FAULT_COMMAND, NULL, "the input put an unquoted operator into a shell command");
    faults_doubt();
    if (options.origins) {
        add_lead(command, ";");
        add_lead(command, "';'");
        add_lead(command, "`:`");
    }
}
