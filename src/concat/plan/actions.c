/* The table of actions. */
#include "concat/plan/actions.h"

#include <plait/concat.h>

#define OPTION(field) .option = "--" #field, .patterns = offsetof(plait_concat_options, field)

const pl_action PL_ACTIONS[PL_ACTION_COUNT] = {
    [PL_JOIN] = {"join", .grows = true, .is_column = true},
    [PL_ONCE] = {"once", OPTION(once)},
    [PL_STACK] = {"stack", OPTION(stack), .grows = true, .adds_axis = true},
    [PL_OFFSETS] = {"offsets", OPTION(offsets), .needs = PL_NEEDS_INTEGER_COLUMN, .grows = true, .is_column = true,
                    .changes_values = true, .is_remembered = true},
    [PL_INDPTR] = {"indptr", OPTION(indptr), .needs = PL_NEEDS_INTEGER_COLUMN, .grows = true, .is_column = true,
                   .leading_rows = 1, .changes_values = true, .is_remembered = true},
    [PL_REBASE] = {"rebase", OPTION(rebase), .has_target = true, .needs = PL_NEEDS_INTEGERS, .grows = true,
                   .is_column = true, .changes_values = true, .is_remembered = true},
    [PL_KEY] = {"key", .grows = true, .changes_values = true, .is_derived = true},
};
