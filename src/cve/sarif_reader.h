/* Turning a SARIF 2.1.0 log into alerts. */
#pragma once

#include "cve/family.h"
#include "cve/job.h"

typedef struct {
    const char *root;        /* the checkout, or the copy that the tool looked at */
    bool by_cwe;             /* keep only the results whose CWEs or rules bear on the entry */
    const RuleFamily *rules; /* for a tool that names no CWEs; or NULL */
    /* A result of this rule is placed at its related location with the id 2. */
    const char *displaced_rule;
} SarifReading;

/* Takes log, which is NULL if the side has failed. False if it has, or now does. */
bool sarif_take_alerts(Job *job, json_object *log, SarifReading how);
