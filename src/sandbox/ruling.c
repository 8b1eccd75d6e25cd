#include "sandbox/ruling.h"

#include "policy/call_rules.h"
#include "sandbox/call_line.h"
#include "sandbox/questions.h"

static void refuse(Call *call, int error, const char *line, const char *rule)
{
    call_refuse(call, error, (WeirRefusal){.action = "call", .target = line, .rule = rule});
}

static void carry_out(Call *call, Verdict verdict, const char *line)
{
    const CallRule *rule = verdict.rule;
    const char *origin = rule->origin ? rule->origin : "the default for calls";
    g_autofree char *reason = NULL;

    if (verdict.gave_up) {
        reason = g_strdup_printf("%s passed the match limit of %d steps", origin, CALL_MATCH_LIMIT);
        refuse(call, rule->number, line, reason);
    } else if (rule->action == WEIR_CALL_DENY) {
        refuse(call, rule->number, line, origin);
    } else if (rule->action == WEIR_CALL_ASK && !call->confinement->enforces) {
        reason = g_strconcat(origin, " would ask", NULL);
        refuse(call, rule->number, line, reason);
    } else if (rule->action == WEIR_CALL_ASK &&
               !questions_ask(call, (WeirQuestion){.action = "call", .target = line})) {
        reason = g_strconcat(origin, " asks, and it was not allowed", NULL);
        refuse(call, rule->number, line, reason);
    }
}

void ruling_judge(Call *call, uint32_t number)
{
    if (number <= LAST_KNOWN_CALL && !call_is_ruled(call->abi, number))
        return;

    const Rulebook *rulebook = call->confinement->rulebook;
    const Notation *notation = rulebook_notation(rulebook);
    const CallShape *shape = call_shape_find(call->abi, number);
    bool hidden = false;
    g_autofree char *line = call_line_render(notation, call, number, &hidden);
    Verdict verdict = rulebook_judge(rulebook, line);

    call->may_block |= !shape || shape->waits;
    if (hidden) {
        refuse(call, EACCES, line, "weir cannot see the memory that call rules are to judge");
        return;
    }
    if (!verdict.rule->pattern && verdict.rule->action == WEIR_CALL_ALLOW &&
        call_line_is_opaque(notation, call->abi, number))
        record_gap(call->recorder, call->task->process,
                   "made 32-bit calls that rules see only as syscall32(...) or ipc(...), and no "
                   "pattern matched them.");
    carry_out(call, verdict, line);
}

bool ruling_leaves_work(const Call *call, uint32_t number)
{
    const CallInfo *info = call->info;

    if (!info)
        return number > LAST_KNOWN_CALL;
    if (call_meets(call_trap(info), call->abi, call->arguments))
        return true;
    /* A quiet run needs nothing of this call, except that the broker use what was judged. */
    return call->judged.pieces && info->action < FIRST_GUARD &&
           call_meets(&info->trap, call->abi, call->arguments);
}
