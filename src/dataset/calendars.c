/* Counting days in each calendar, and reading units and dates as loosely as UDUNITS and cftime do. */
#include "dataset/calendars.h"

#include "core/sizes.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* UDUNITS' year. */
#define MEAN_YEAR (31556925975 * PL_MILLISECOND)

typedef struct date {
    int64_t year, month, day;
} date;

static const date LAST_JULIAN_DAY = {1582, 10, 4}, FIRST_GREGORIAN_DAY = {1582, 10, 15};

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t");
}

/* Whether the text's first word is one of the words, in any letter case. */
static bool is_among(const char *text, const char *words) {
    size_t length = strcspn(text, " \t");
    for (; *words; words = skip_spaces(words + strcspn(words, " ")))
        if (strcspn(words, " ") == length && !strncasecmp(text, words, length))
            return true;
    return false;
}

pl_calendar pl_calendar_named(const char *name) {
    static const char *const NAMES[] = {[PL_STANDARD_CALENDAR] = "standard gregorian",
                                        [PL_PROLEPTIC_CALENDAR] = "proleptic_gregorian",
                                        [PL_JULIAN_CALENDAR] = "julian",
                                        [PL_ATOMIC_CALENDAR] = "tai",
                                        [PL_365_DAY_CALENDAR] = "noleap no_leap 365_day 365_days",
                                        [PL_366_DAY_CALENDAR] = "all_leap 366_day 366_days",
                                        [PL_360_DAY_CALENDAR] = "360_day 360_days thirty_day_months"};
    if (!name || !*skip_spaces(name))
        return PL_STANDARD_CALENDAR;
    for (int calendar = 0; calendar < PL_COUNT(NAMES); calendar++)
        if (is_among(skip_spaces(name), NAMES[calendar]))
            return (pl_calendar)calendar;
    return PL_UNKNOWN_CALENDAR;
}

/* How many multiples of `period` lie from the year 0 up to before `year`; negative for earlier years. */
static int64_t multiples_before(int64_t year, int64_t period) {
    return year > 0 ? pl_divide_up(year, period) : year / period;
}

static int64_t first_day_of_year(pl_calendar calendar, int64_t year) {
    switch (calendar) {
    case PL_360_DAY_CALENDAR:
        return 360 * year;
    case PL_365_DAY_CALENDAR:
        return 365 * year;
    case PL_366_DAY_CALENDAR:
        return 366 * year;
    case PL_JULIAN_CALENDAR: /* its year 0 starts two days before the proleptic one */
        return 365 * year + multiples_before(year, 4) - 2;
    default:
        return 365 * year + multiples_before(year, 4) - multiples_before(year, 100) + multiples_before(year, 400);
    }
}

static int64_t days_in_month(pl_calendar calendar, int64_t year, int64_t month) {
    static const int DAYS[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (calendar == PL_360_DAY_CALENDAR)
        return 30;
    bool is_leap_year = first_day_of_year(calendar, year + 1) - first_day_of_year(calendar, year) == 366;
    return DAYS[month - 1] + (month == 2 && is_leap_year);
}

static int compare_dates(date a, date b) {
    return PL_COMPARE({a.year, b.year}, {a.month, b.month}, {a.day, b.day});
}

/* False if the calendar has no such date. */
static bool count_days(pl_calendar calendar, date when, int64_t *out) {
    if (calendar == PL_STANDARD_CALENDAR && compare_dates(when, LAST_JULIAN_DAY) <= 0)
        calendar = PL_JULIAN_CALENDAR;
    else if (calendar == PL_STANDARD_CALENDAR && compare_dates(when, FIRST_GREGORIAN_DAY) < 0)
        return false;
    /* There the year 1 follows the year -1. */
    if (calendar == PL_JULIAN_CALENDAR && when.year <= 0 && when.year++ == 0)
        return false;
    if (when.month < 1 || when.month > 12 || when.day < 1 || when.day > days_in_month(calendar, when.year, when.month))
        return false;
    *out = first_day_of_year(calendar, when.year) + when.day - 1;
    for (int64_t month = 1; month < when.month; month++)
        *out += days_in_month(calendar, when.year, month);
    return true;
}

pl_instant pl_gregorian_reform(void) {
    int64_t days = 0;
    count_days(PL_STANDARD_CALENDAR, FIRST_GREGORIAN_DAY, &days);
    return (pl_instant)days * PL_DAY;
}

/* Each of the following moves `*text` past what it takes. */

static bool take(const char **text, char wanted) {
    bool is_there = toupper((unsigned char)**text) == wanted;
    *text += is_there;
    return is_there;
}

static int count_digits(const char *text) {
    return (int)pl_min((int64_t)strspn(text, "0123456789"), 32);
}

static int64_t take_digits(const char **text, int most) {
    int64_t number = 0;
    for (; most > 0 && isdigit((unsigned char)**text); most--)
        number = 10 * number + (*(*text)++ - '0');
    return number;
}

/* Some programs pad a field with a space, as in "1-1- 1". */
static int64_t take_field(const char **text) {
    *text = skip_spaces(*text);
    return take_digits(text, 2);
}

/* 2000-1-31, 2000-1, 2000 or 20000131. */
static bool take_date(const char **text, date *out) {
    int sign = take(text, '-') ? -1 : 1, digits = count_digits(*text);
    *out = (date){.month = 1, .day = 1};
    if (digits == 8 && (*text)[digits] != '-') {
        out->year = sign * take_digits(text, 4);
        out->month = take_digits(text, 2);
        out->day = take_digits(text, 2);
        return true;
    }
    out->year = sign * take_digits(text, 9);
    if (!take(text, '-'))
        return digits > 0 && digits <= 4;
    out->month = take_field(text);
    if (take(text, '-'))
        out->day = take_field(text);
    return digits > 0;
}

/* Digits past the nanosecond are left for the caller to stumble on, unless they are zeros. */
static int64_t take_fraction(const char **text) {
    int64_t fraction = 0;
    for (int64_t place = PL_SECOND / 10; place && isdigit((unsigned char)**text); place /= 10)
        fraction += place * take_digits(text, 1);
    *text += strspn(*text, "0");
    return fraction;
}

/* 6, 6:30, 6:30:15.5 or 063015.5. */
static bool take_time_of_day(const char **text, int64_t *out) {
    static const int64_t UNITS[] = {PL_HOUR, PL_MINUTE, PL_SECOND}, LIMITS[] = {24, 59, 59};
    int digits = count_digits(*text), fields = 0;
    bool is_packed = digits == 4 || digits == 6;
    *out = 0;
    do {
        int64_t field = take_field(text);
        if (field > LIMITS[fields])
            return false;
        *out += field * UNITS[fields++];
    } while (fields < PL_COUNT(UNITS) && (is_packed ? 2 * fields < digits : take(text, ':')));
    if (fields == PL_COUNT(UNITS) && take(text, '.'))
        *out += take_fraction(text);
    return !isdigit((unsigned char)**text);
}

/* Z, UTC, +1, -6:00, +0530, or 0:00 as ARM writes it. Gives how far the zone is ahead. */
static bool take_zone(const char **text, int64_t *out) {
    if (!strncasecmp(*text, "UTC", 3) || !strncasecmp(*text, "GMT", 3))
        *text = skip_spaces(*text + 3);
    else
        take(text, 'Z');
    int sign = take(text, '-') ? -1 : 1;
    if (sign > 0)
        take(text, '+');
    int64_t hours = take_digits(text, count_digits(*text) == 3 ? 1 : 2);
    take(text, ':');
    int64_t minutes = take_digits(text, 2);
    *out = sign * (hours * PL_HOUR + minutes * PL_MINUTE);
    return hours < 24 && minutes < 60;
}

bool pl_read_date(const char *text, pl_calendar calendar, pl_instant *out) {
    date when;
    int64_t days = 0, time_of_day = 0, zone = 0;
    if (calendar == PL_UNKNOWN_CALENDAR || !take_date(&text, &when) || !count_days(calendar, when, &days))
        return false;
    if (isdigit((unsigned char)*text))
        return false;
    text = skip_spaces(text);
    if (!take(&text, 'T'))
        take(&text, '_');
    if (isdigit((unsigned char)*text) && !take_time_of_day(&text, &time_of_day))
        return false;
    text = skip_spaces(text);
    if (!take_zone(&text, &zone) || *skip_spaces(text))
        return false;
    *out = (pl_instant)days * PL_DAY + time_of_day - zone;
    return true;
}

static const struct {
    int64_t length;
    const char *name, *others;
} UNITS[] = {{1, "nanoseconds", "nanosecond nanosec nanosecs nsec nsecs ns"},
             {PL_MICROSECOND, "microseconds", "microsecond microsec microsecs usec usecs us"},
             {PL_MILLISECOND, "milliseconds", "millisecond millisec millisecs msec msecs ms"},
             {PL_SECOND, "seconds", "second sec secs s"},
             {PL_MINUTE, "minutes", "minute min mins"},
             {PL_HOUR, "hours", "hour hr hrs h"},
             {PL_DAY, "days", "day d"},
             {7 * PL_DAY, "weeks", "week"},
             {365 * PL_DAY, "common_years", "common_year"}};

const char *pl_time_unit_name(int64_t unit) {
    for (int at = 0; at < PL_COUNT(UNITS); at++)
        if (UNITS[at].length == unit)
            return UNITS[at].name;
    return NULL;
}

/* Readers disagree on how long a month or a year is, except for the months of 30 days. */
static void read_unit(const char *text, pl_time_scale *scale) {
    if (is_among(text, "months month")) {
        scale->has_fixed_unit = scale->calendar == PL_360_DAY_CALENDAR;
        scale->unit = scale->has_fixed_unit ? 30 * PL_DAY : MEAN_YEAR / 12;
    } else if (is_among(text, "years year yr yrs")) {
        scale->unit = MEAN_YEAR;
    }
    for (int at = 0; at < PL_COUNT(UNITS); at++)
        if (is_among(text, UNITS[at].name) || is_among(text, UNITS[at].others)) {
            scale->unit = UNITS[at].length;
            scale->has_fixed_unit = true;
        }
}

const char *pl_epoch_text(const char *units) {
    if (!units)
        return NULL;
    const char *unit = skip_spaces(units), *since = skip_spaces(unit + strcspn(unit, " \t"));
    return is_among(since, "since") ? skip_spaces(since + strlen("since")) : NULL;
}

pl_time_scale pl_read_time_scale(const char *units, pl_calendar calendar) {
    pl_time_scale scale = {.calendar = calendar};
    const char *epoch = pl_epoch_text(units);
    if (epoch)
        read_unit(skip_spaces(units), &scale);
    if (scale.unit)
        scale.has_epoch = pl_read_date(epoch, calendar, &scale.epoch);
    else
        scale.unit = PL_SECOND;
    return scale;
}
