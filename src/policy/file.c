#include "policy/policy.h"
#include "report/error.h"

bool weir_policy_load(WeirPolicy *policy G_GNUC_UNUSED, const char *path, WeirError **error)
{
    return error_set(error, WEIR_STEP_READ, path, 0, "policy files are not read yet");
}
