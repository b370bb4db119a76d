/* Choosing a unit and stored types that hold a set of instants. */
#include "concat/times/storage.h"

#include <float.h>

typedef enum way {
    EXACTLY,
    AS_NEAREST_FLOAT, /* which pl_instant_on reads as the same instant */
    EXACTLY_IN_ANY_TYPE
} way;

static pl_instant magnitude(pl_instant span) {
    return span < 0 ? -span : span;
}

static pl_instant common_divisor(pl_instant a, pl_instant b) {
    while (b) {
        pl_instant rest = a % b;
        a = b;
        b = rest;
    }
    return magnitude(a);
}

void pl_spread_merge(pl_time_spread *spread, const pl_time_spread *other) {
    if (!other->has_values)
        return;
    if (!spread->has_values || other->earliest < spread->earliest)
        spread->earliest = other->earliest;
    if (!spread->has_values || other->latest > spread->latest)
        spread->latest = other->latest;
    spread->step = common_divisor(other->step, spread->step);
    spread->has_values = true;
}

void pl_spread_add(pl_time_spread *spread, pl_instant span) {
    pl_spread_merge(spread, &(pl_time_spread){span, span, span, true});
}

static pl_instant farthest(const pl_time_spread *spread) {
    return magnitude(spread->earliest) > magnitude(spread->latest) ? magnitude(spread->earliest)
                                                                   : magnitude(spread->latest);
}

/* The values at an integer's ends mean "missing". */
static bool integer_holds(const pl_type *type, const pl_time_spread *spread, int64_t unit) {
    bool has_sign = type->is_signed || spread->earliest >= 0;
    return spread->step % unit == 0 && has_sign &&
           farthest(spread) / unit < magnitude((pl_instant)pl_default_fill(type));
}

/* A float holds halves and quarters of a unit exactly, but no thirds. */
static bool float_holds(const pl_type *type, const pl_time_spread *spread, int64_t unit) {
    int64_t part = (int64_t)common_divisor(spread->step, unit), parts = unit / part;
    int digits = type->size == sizeof(double) ? DBL_MANT_DIG : type->size == sizeof(float) ? FLT_MANT_DIG : 0;
    return !(parts & (parts - 1)) && (farthest(spread) / part) >> digits == 0;
}

static bool nearest_double_holds(const pl_time_spread *spread, int64_t unit) {
    bool needs_nanoseconds = spread->step % PL_MICROSECOND != 0;
    if (needs_nanoseconds && unit > PL_SECOND)
        return false;
    return (farthest(spread) / (needs_nanoseconds ? 1 : PL_MICROSECOND)) >> (DBL_MANT_DIG - 1) == 0;
}

/* NULL if there is none. */
static const pl_type *type_for(const pl_time_storage *dataset, int64_t unit, way how) {
    const pl_type *wish = dataset->type, *real = pl_type_native(PLAIT_TYPE_FLOAT64),
                  *integer = pl_type_native(PLAIT_TYPE_INT64);
    const pl_time_spread *spread = &dataset->spread;
    bool is_float = wish->kind == PL_FLOAT;
    if (is_float ? float_holds(wish, spread, unit) : integer_holds(wish, spread, unit))
        return wish;
    if (is_float &&
        (float_holds(real, spread, unit) || (how == AS_NEAREST_FLOAT && nearest_double_holds(spread, unit))))
        return wish->size == real->size ? wish : real;
    return (!is_float || how == EXACTLY_IN_ANY_TYPE) && integer_holds(integer, spread, unit) ? integer : NULL;
}

static bool try_unit(int64_t unit, way how, int64_t count, pl_time_storage *datasets) {
    for (int64_t at = 0; at < count; at++)
        if (!type_for(&datasets[at], unit, how))
            return false;
    for (int64_t at = 0; at < count; at++)
        datasets[at].type = type_for(&datasets[at], unit, how);
    return true;
}

/* Not every reader knows the units below a second, so they come last. */
int64_t pl_choose_time_unit(int64_t longest, int64_t count, pl_time_storage *datasets) {
    const struct {
        int64_t unit;
        way how;
    } choices[] = {{longest, EXACTLY},
                   {PL_DAY, EXACTLY},
                   {PL_HOUR, EXACTLY},
                   {PL_MINUTE, EXACTLY},
                   {PL_SECOND, EXACTLY},
                   {longest, AS_NEAREST_FLOAT},
                   {PL_MILLISECOND, EXACTLY_IN_ANY_TYPE},
                   {PL_MICROSECOND, EXACTLY_IN_ANY_TYPE},
                   {1, EXACTLY_IN_ANY_TYPE}};
    for (int at = 0; at < PL_COUNT(choices); at++)
        if (choices[at].unit <= longest && try_unit(choices[at].unit, choices[at].how, count, datasets))
            return choices[at].unit;
    return 0;
}
