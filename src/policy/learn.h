/* Turning what an audited run was not allowed into rules that allow it. */
#pragma once

#include "policy/rights.h"

/* Adds rules to the policy under which the report was made. The origin of each is a remark on who
 * needed it. Returns a printable sentence for each need that no rule was made for. */
GPtrArray *learn_rules(WeirPolicy *policy, const WeirReport *report,
                       const Surroundings *surroundings);

/* The part of that which adds to connect and listen. */
void learn_network(WeirPolicy *policy, const WeirReport *report);
