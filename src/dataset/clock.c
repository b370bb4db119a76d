/* From stored numbers to instants, and back. */
#include "dataset/clock.h"

#include "dataset/repacking.h"
#include "type/values.h"

#include <math.h>

/* The exponent and then all digits, which rise with the number however small its steps are. */
static pl_instant place_among_numbers(long double number) {
    enum {
        EXPONENT_BIAS = 1 << 15
    };
    int exponent = 0;
    uint64_t digits = (uint64_t)ldexpl(frexpl(fabsl(number), &exponent), 64);
    pl_instant place = digits ? ((pl_instant)(exponent + EXPONENT_BIAS) << 64) + digits : 0;
    return number < 0 ? -place : place;
}

static long double count_units(pl_instant span, int64_t unit) {
    pl_instant whole = span / unit;
    return (long double)whole + (long double)(int64_t)(span - whole * unit) / (long double)unit;
}

static pl_instant span_of_fraction(long double number, int64_t unit) {
    long double nanoseconds = number * (long double)unit;
    pl_instant span = 0;
    for (int64_t step = PL_SECOND; step >= PL_MICROSECOND; step /= 1000) {
        span = (pl_instant)roundl(nanoseconds / (long double)step) * step;
        if ((double)count_units(span, unit) == (double)number)
            return span;
    }
    return unit > PL_SECOND ? span : (pl_instant)roundl(nanoseconds);
}

pl_instant pl_instant_on(const pl_time_scale *scale, long double number) {
    /* xarray writes a time that is missing as the least int64, and does not say so. */
    if (!isfinite(number) || number == (long double)INT64_MIN)
        return PL_NO_INSTANT;
    if (!scale->has_epoch)
        return place_among_numbers(number);
    if (fabsl(number) * (long double)scale->unit >= (long double)PL_FAR_FUTURE / 2)
        return PL_NO_INSTANT;
    bool is_whole = number == rintl(number);
    return scale->epoch + (is_whole ? (pl_instant)number * scale->unit : span_of_fraction(number, scale->unit));
}

long double pl_time_as_number(const pl_time_scale *scale, pl_instant instant) {
    return count_units(instant - scale->epoch, scale->unit);
}

void pl_start_time_blocks(plait_context *context, const pl_spec *spec, const pl_box *area, pl_blocks *out) {
    static const pl_type ROOM = {.kind = PL_OTHER, .size = sizeof(long double) + sizeof(pl_instant)};
    pl_blocks_start(context, spec, &ROOM, area, out);
}

pl_instant *pl_read_instants(plait_context *context, pl_box_reader *reader, const pl_source *source,
                             const pl_clock *clock, const pl_box *box, pl_arena *arena) {
    int64_t count = pl_box_volume(box);
    long double *numbers = pl_arena_allocate(context, arena, count, sizeof *numbers);
    pl_instant *instants = pl_arena_allocate(context, arena, count, sizeof *instants);
    if (!numbers || !instants)
        return NULL;
    pl_read_unpacked(context, reader, 0, source, &clock->packing, box, numbers);
    if (!pl_ok(context))
        return NULL;
    for (int64_t at = 0; at < count; at++)
        instants[at] = pl_instant_on(&clock->scale, numbers[at]);
    return instants;
}

/* A number whose scale stays keeps all its digits. */
static long double retime(const pl_retiming *clocks, long double number) {
    const pl_time_scale *from = &clocks->from.scale, *to = &clocks->to.scale;
    pl_instant instant = pl_instant_on(from, number);
    if (instant == PL_NO_INSTANT)
        return clocks->to.packing.markers[0];
    if (clocks->to.packing.stored.kind == PL_INTEGER)
        return pl_time_as_number(to, instant);
    return from->epoch == to->epoch && from->unit == to->unit ? number : (double)pl_time_as_number(to, instant);
}

void pl_read_retimed(pl_box_reader *reader, int worker, const pl_source *source, const pl_change *change,
                     const pl_transform_values *values) {
    plait_context *context = values->context;
    const pl_retiming *clocks = change->table;
    const pl_type *widest = pl_type_native(PLAIT_TYPE_LONG_DOUBLE);
    int64_t count = pl_box_volume(values->box);
    long double *numbers = pl_allocate(context, count, sizeof *numbers);
    if (numbers)
        pl_read_unpacked(context, reader, worker, source, &clocks->from.packing, values->box, numbers);
    if (numbers && pl_ok(context)) {
        for (int64_t at = 0; at < count; at++)
            numbers[at] = retime(clocks, numbers[at]);
        if (pl_convert(context, NULL, count, widest, numbers, values->type, values->values) < count)
            pl_fail(context, PLAIT_ERROR_DATA, "%s: %s: a time does not fit the output's type", values->file,
                    values->path);
    }
    free(numbers);
}
