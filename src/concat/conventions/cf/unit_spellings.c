/* A unit is read as a product of powers, such as "kg m-2 s-1" or "kg/m^2/s". Nothing cancels, since kg/kg is not
 * mol/mol. */
#include "concat/conventions/cf/unit_spellings.h"

#include "core/sizes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_FACTORS = 16,
    NAME_SIZE = 48
};

#define SPACES " \t\r\n"
#define DIGITS "0123456789"

/* A symbol, whose letter case counts, and its names, in which neither that nor a plural does. */
static const struct {
    const char *symbol, *names;
} UNITS[] = {
    {"1", "none dimensionless unitless"},
    {"%", "percent"},
    {"K", "kelvin degk deg_k degreek degreesk degree_k degrees_k degree_kelvin degrees_kelvin °k"},
    {"degC", "celsius degc deg_c degreec degreesc degree_c degrees_c degree_celsius degrees_celsius °c"},
    {"degF", "fahrenheit degf deg_f degree_f degrees_f degree_fahrenheit degrees_fahrenheit °f"},
    {"degN", "degree_north degrees_north degree_n degrees_n degreen degreesn"},
    {"degE", "degree_east degrees_east degree_e degrees_e degreee degreese"},
    {"deg", "degree arc_degree °"},
    {"rad", "radian"},
    {"m", "meter metre"},
    {"km", "kilometer kilometre"},
    {"cm", "centimeter centimetre"},
    {"mm", "millimeter millimetre"},
    {"um", "micrometer micrometre micron µm"},
    {"nm", "nanometer nanometre"},
    {"angstrom", "angstrom Å"},
    {"s", "second sec"},
    {"ms", "millisecond"},
    {"us", "microsecond µs"},
    {"ns", "nanosecond"},
    {"min", "minute"},
    {"h", "hour hr"},
    {"d", "day"},
    {"g", "gram"},
    {"kg", "kilogram"},
    {"mol", "mole"},
    {"Pa", "pascal"},
    {"hPa", "hectopascal millibar"},
    {"dbar", "decibar"},
    {"W", "watt"},
    {"J", "joule"},
    {"N", "newton"},
    {"Hz", "hertz"},
    {"count", "count"},
};

typedef struct factor {
    char name[NAME_SIZE];
    long power;
} factor;

typedef struct product {
    int count;
    factor factors[MOST_FACTORS];
} product;

static bool is_among(const char *name, const char *names) {
    size_t length = strlen(name);
    bool is_plural = length > strlen("hrs") - 1 && (name[length - 1] == 's' || name[length - 1] == 'S');
    for (size_t own = 0; *names; names += own + (names[own] == ' ')) {
        own = strcspn(names, " ");
        if ((own == length || (is_plural && own == length - 1)) && !strncasecmp(name, names, own))
            return true;
    }
    return false;
}

/* NULL if the name is not known. */
static const char *symbol_of(const char *name) {
    for (int at = 0; at < PL_COUNT(UNITS); at++)
        if (!strcmp(name, UNITS[at].symbol) || is_among(name, UNITS[at].names))
            return UNITS[at].symbol;
    return strcmp(name, "mbar") ? NULL : "hPa";
}

static bool add_factor(product *unit, const char *name, long power) {
    const char *symbol = symbol_of(name);
    if (symbol && !strcmp(symbol, "1"))
        return true;
    if (unit->count == MOST_FACTORS)
        return false;
    factor *added = &unit->factors[unit->count++];
    (void)snprintf(added->name, sizeof added->name, "%s", symbol ? symbol : name);
    added->power = power;
    return true;
}

/* As in "2", "-1", "^2" or "**-1". */
static long take_power(const char **text) {
    const char *start = *text + (**text == '^' ? 1 : strncmp(*text, "**", 2) ? 0 : 2);
    size_t digits = strspn(start + (*start == '-'), DIGITS);
    if (!digits || digits > 2)
        return 1;
    *text = start + (*start == '-') + digits;
    return strtol(start, NULL, 10);
}

static bool take_factor(const char **text, long sign, product *unit) {
    char name[NAME_SIZE];
    bool is_number = strspn(*text, DIGITS) > 0;
    size_t length = is_number ? strspn(*text, DIGITS ".eE+-") : strcspn(*text, SPACES DIGITS "*./^-()");
    if (!length || length >= sizeof name)
        return false;
    (void)snprintf(name, sizeof name, "%.*s", (int)length, *text);
    *text += length;
    return add_factor(unit, name, sign * take_power(text)) && (!**text || strchr(SPACES "*./", **text));
}

/* Such as "degrees C". */
static bool read_name_of_several_words(const char *text, product *unit) {
    char name[NAME_SIZE] = "";
    size_t used = 0;
    for (size_t length = 0; *text; text += length + strspn(text + length, SPACES)) {
        length = strcspn(text, SPACES);
        if (used + length + 1 >= sizeof name)
            return false;
        used += (size_t)snprintf(name + used, sizeof name - used, "%s%.*s", used ? "_" : "", (int)length, text);
    }
    return symbol_of(name) && add_factor(unit, name, 1);
}

/* People disagree on what "W/m2 K" means, so only divisions may follow one. */
static bool read_product(const char *text, product *unit) {
    long sign = 1;
    text += strspn(text, SPACES);
    if (read_name_of_several_words(text, unit))
        return true;
    while (*text) {
        if (!take_factor(&text, sign, unit))
            return false;
        text += strspn(text, SPACES);
        if (*text && *text != '/' && sign < 0)
            return false;
        sign = *text == '/' ? -1 : 1;
        text += *text && strchr("*./", *text);
        text += strspn(text, SPACES);
    }
    return true;
}

static int count_factor(const product *unit, const factor *wanted) {
    int count = 0;
    for (int at = 0; at < unit->count; at++)
        count += unit->factors[at].power == wanted->power && !strcmp(unit->factors[at].name, wanted->name);
    return count;
}

bool pl_same_words(const char *a, const char *b) {
    for (size_t length = 1; length; a += length, b += length) {
        a += strspn(a, SPACES);
        b += strspn(b, SPACES);
        length = strcspn(a, SPACES);
        if (length != strcspn(b, SPACES) || strncmp(a, b, length) != 0)
            return false;
    }
    return true;
}

bool pl_same_unit(const char *a, const char *b) {
    product left = {0}, right = {0};
    if (pl_same_words(a, b))
        return true;
    bool same = read_product(a, &left) && read_product(b, &right) && left.count == right.count;
    for (int at = 0; same && at < left.count; at++)
        same = count_factor(&left, &left.factors[at]) == count_factor(&right, &left.factors[at]);
    return same;
}
