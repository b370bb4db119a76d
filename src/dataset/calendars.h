/* CF's calendars, and the meaning of units of the form `UNIT since DATE`. */
#ifndef PL_DATASET_CALENDARS_H
#define PL_DATASET_CALENDARS_H

#include <stdbool.h>
#include <stdint.h>

/* Nanoseconds since the start of the year 0. 64 bits would span only 584 years. */
__extension__ typedef __int128 pl_instant;

#define PL_MICROSECOND INT64_C(1000)
#define PL_MILLISECOND (1000 * PL_MICROSECOND)
#define PL_SECOND (1000 * PL_MILLISECOND)
#define PL_MINUTE (60 * PL_SECOND)
#define PL_HOUR (60 * PL_MINUTE)
#define PL_DAY (24 * PL_HOUR)

/* The first three count the same days, and only name them differently. */
typedef enum pl_calendar {
    PL_STANDARD_CALENDAR,
    PL_PROLEPTIC_CALENDAR,
    PL_JULIAN_CALENDAR,
    PL_ATOMIC_CALENDAR,
    PL_365_DAY_CALENDAR,
    PL_366_DAY_CALENDAR,
    PL_360_DAY_CALENDAR,
    PL_UNKNOWN_CALENDAR
} pl_calendar;

/* What numbers count, and from when. */
typedef struct pl_time_scale {
    pl_instant epoch; /* 0 unless `has_epoch` */
    int64_t unit;     /* in nanoseconds. Without `has_fixed_unit` it is a mean, which serves only to order values */
    pl_calendar calendar;
    bool has_epoch, has_fixed_unit;
} pl_time_scale;

/* NULL or "" is the standard one. */
pl_calendar pl_calendar_named(const char *name);
/* From here on the standard calendar is the proleptic one. */
pl_instant pl_gregorian_reform(void);

/* With or without a time and a zone. False if it is no date of the calendar. */
bool pl_read_date(const char *text, pl_calendar calendar, pl_instant *out);

/* Where DATE starts; NULL if the units are not of that form, or are NULL. */
const char *pl_epoch_text(const char *units);
/* Other units, and NULL, give a scale with neither an epoch nor a fixed unit. */
pl_time_scale pl_read_time_scale(const char *units, pl_calendar calendar);
/* The usual name of a unit from a nanosecond to a day, or NULL. */
const char *pl_time_unit_name(int64_t unit);

#endif
