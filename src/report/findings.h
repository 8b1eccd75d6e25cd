/* The part of a report that a search fills, and what there is to say about each rule. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef struct Findings Findings;

Findings *findings_new(void);
void findings_free(Findings *findings);

/* Copies all that finding points to. A cwe of 0 stands for the rule's. */
const WeirFinding *report_add_finding(WeirReport *report, const WeirFinding *finding);
void report_set_search(WeirReport *report, const WeirSearch *search);

typedef struct {
    uint32_t cwe;
    const char *severity; /* from 0.1 to 10.0 */
    const char *title;
    const char *description;
    const char *advice;
} RuleFacts;

/* The rule's name is in rule_words. */
const RuleFacts *rule_facts(WeirRule rule);
