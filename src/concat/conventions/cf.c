/* What CF's attributes say of a netCDF variable's values, and of how variables belong together. The parts are in cf/.
 */
#include "concat/conventions/cf/cf.h"

#include "concat/conventions/conventions.h"
#include "concat/conventions/scales.h"

static void choose_rules(pl_job *job) {
    if (!job->is_netcdf)
        return;
    pl_free_string_lengths(job);
    pl_choose_packings(job);
    pl_rewrite_short_variables(job);
    pl_rebase_ragged_arrays(job);
}

#define NOTED(name)                                                                                                    \
    { name, .is_noted = true }

static const pl_known_attribute ATTRIBUTES[] = {NOTED("scale_factor"),  NOTED("add_offset"),      NOTED("_FillValue"),
                                                NOTED("missing_value"), NOTED("valid_range"),     NOTED("valid_min"),
                                                NOTED("valid_max"),     NOTED("_Unsigned"),       NOTED("units"),
                                                NOTED("flag_meanings"), NOTED("flag_masks"),      NOTED("flag_values"),
                                                NOTED("actual_range"),  NOTED(PL_DIMENSION_LIST), {0}};

const pl_convention PL_CF = {.attributes = ATTRIBUTES,
                             .revise_scan = pl_include_companions,
                             .find_dimensions = pl_compare_units_and_flags,
                             .choose_rules = choose_rules,
                             .settle_values = pl_pad_strings,
                             .mend_attributes = pl_span_actual_ranges,
                             .verify_meaning = pl_verify_unpacked_values};
