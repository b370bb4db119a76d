/* netCDF-4 and CF: the attributes that say what values mean. The dimensions are dimension_scales.c's. */
#include "concat/conventions/conventions.h"
#include "type/values.h"

/* netCDF wants a variable's _FillValue in the variable's own type. */
static void widen_fill_value(pl_job *job, const pl_type *type, pl_attribute *value) {
    plait_context *context = job->context;
    if (!pl_type_covers(context, type, value->type))
        return;
    void *wide = pl_arena_allocate(context, &job->arena, value->count, (size_t)type->size);
    if (!wide || pl_convert(context, &job->arena, value->count, value->type, value->values, type, wide) < value->count)
        return;
    value->type = type;
    value->values = wide;
}

static void widen_fill_values(pl_job *job) {
    PL_EACH(entry, job->entries) {
        bool may_be_wider = entry->kind == PL_DATASET && entry->seen->variants.count > 1;
        pl_merged_attribute *fill = may_be_wider ? pl_entry_attribute(entry, "_FillValue") : NULL;
        if (fill && fill->rule != PL_SUM)
            widen_fill_value(job, entry->spec->type, &fill->value);
    }
}

static const pl_known_attribute ATTRIBUTES[] = {{"units", .rule = PL_REFUSE_IF_DIFFERENT},
                                                {"scale_factor", .rule = PL_REFUSE_IF_DIFFERENT},
                                                {"add_offset", .rule = PL_REFUSE_IF_DIFFERENT},
                                                {"_FillValue", .rule = PL_REFUSE_IF_DIFFERENT},
                                                {"_NCProperties", .rule = PL_KEEP_FIRST},
                                                {"_Netcdf4Dimid", .rule = PL_KEEP_FIRST},
                                                {0}};

const pl_convention PL_NETCDF = {.attributes = ATTRIBUTES, .mend_attributes = widen_fill_values};
