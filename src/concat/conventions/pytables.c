/* PyTables, and pandas, which writes through it. A table keeps its number of rows in an attribute. */
#include "concat/conventions/conventions.h"
#include "table/selection.h"

static const char ROW_COUNT[] = "NROWS";

static bool counts_rows(const pl_attribute *attribute, pl_action_id action) {
    return action == PL_JOIN && attribute->type->kind == PL_INTEGER;
}

static void count_selected_rows(pl_job *job) {
    PL_EACH(entry, job->entries) {
        pl_merged_attribute *count = pl_is_selected(job, entry) ? pl_entry_attribute(entry, ROW_COUNT) : NULL;
        if (count && count->rule == PL_SUM)
            count->value = (pl_attribute){ROW_COUNT, pl_type_native(PLAIT_TYPE_INT64), PL_SPACE_SCALAR, .count = 1,
                                          .values = &job->selection->rows};
    }
}

static const pl_known_attribute ATTRIBUTES[] = {{ROW_COUNT, PL_SUM, .applies = counts_rows}, {0}};

static const pl_caution CAUTIONS[] = {
    {"a PyTables index is not rebuilt; --exclude it and index the output again", .attribute = "CLASS", "TINDEX"},
    {"a pandas frame in fixed format needs --once for its column labels", .attribute = "pandas_type", "frame"},
    {0}};

const pl_convention PL_PYTABLES = {
    .is_plain = true, .attributes = ATTRIBUTES, .mend_attributes = count_selected_rows, .cautions = CAUTIONS};
