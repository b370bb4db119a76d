/* `plait sonata edges` and `plait sonata nodes`: rows of a population as CSV.
 *
 * The rows go by in windows. Each rank reads and formats a block of the window, and rank 0 prints the blocks in order.
 */
#include "cli.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <plait/exchange.h>
#include <plait/sonata.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WINDOW_VALUES = 1 << 21, /* over all ranks, unless --memory allows fewer */
    BYTES_PER_VALUE = 96,    /* as a number, and as text on its way to rank 0 */
    NUMBER_SIZE = 64
};

typedef struct sheet {
    plait_context *context;
    plait_table *table;
    plait_population *population;
    plait_population_info info;
    plait_selection *rows;
    int64_t count;
    plait_population_request *columns;
    int64_t *widths;
    int64_t range, passed; /* the range that the next row is in, and the rows before that range */
} sheet;

static const char *population_name, *afferent_text, *efferent_text, *rows_text;
static cli_list column_names;

static void put_text(FILE *out, const char *text, const char *suffix) {
    size_t length = strlen(text);
    bool quoted = !length || strpbrk(text, ",\"\r\n") || *text == ' ' || text[length - 1] == ' ';
    if (quoted)
        (void)fputc('"', out);
    for (; *text; text++) {
        if (*text == '"')
            (void)fputc('"', out);
        (void)fputc(*text, out);
    }
    (void)fprintf(out, "%s%s", suffix, quoted ? "\"" : "");
}

/* With the fewest digits, from 15 up, that give the same double. */
static void put_double(FILE *out, double value) {
    char text[NUMBER_SIZE] = "nan";
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG && !isnan(value); digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    (void)fputs(text, out);
}

static void put_long_double(FILE *out, long double value) {
    if (value == truncl(value) && fabsl(value) <= UINT64_MAX)
        (void)fprintf(out, "%.0Lf", value);
    else if (isnan(value))
        put_double(out, NAN);
    else
        (void)fprintf(out, "%.*Lg", LDBL_DECIMAL_DIG, value);
}

static void put_value(FILE *out, const plait_population_request *column, int64_t at) {
    if (column->type == PLAIT_TYPE_STRING)
        put_text(out, ((const char **)column->values)[at], "");
    else if (column->type == PLAIT_TYPE_FLOAT64)
        put_double(out, ((double *)column->values)[at]);
    else if (column->type == PLAIT_TYPE_LONG_DOUBLE)
        put_long_double(out, ((long double *)column->values)[at]);
    else if (column->type == PLAIT_TYPE_UINT64)
        (void)fprintf(out, "%" PRIu64, ((uint64_t *)column->values)[at]);
    else
        (void)fprintf(out, "%" PRId64, ((int64_t *)column->values)[at]);
}

static void put_header(FILE *out, const sheet *s) {
    (void)fputs("row", out);
    for (int64_t i = 0; i < s->count; i++) {
        char *name = cli_printable(s->columns[i].name);
        for (int64_t element = 0; element < s->widths[i]; element++) {
            char suffix[NUMBER_SIZE];
            (void)snprintf(suffix, sizeof suffix, "[%" PRId64 "]", element);
            (void)fputc(',', out);
            put_text(out, name, s->widths[i] > 1 ? suffix : "");
        }
        free(name);
    }
    (void)fputc('\n', out);
}

static void put_rows(FILE *out, const sheet *s, const plait_selection *block) {
    const int64_t *range = plait_selection_ranges(block);
    for (int64_t position = 0; position < plait_selection_row_count(block); range += 2) {
        for (int64_t row = range[0]; row < range[1]; row++, position++) {
            (void)fprintf(out, "%" PRId64, row);
            for (int64_t i = 0; i < s->count; i++) {
                for (int64_t element = 0; element < s->widths[i]; element++) {
                    (void)fputc(',', out);
                    if (s->columns[i].present[position])
                        put_value(out, &s->columns[i], position * s->widths[i] + element);
                }
            }
            (void)fputc('\n', out);
        }
    }
}

/* The rows at these positions of the sheet's selection, which lie past those of the last call. NULL on failure. */
static plait_selection *cut_block(sheet *s, int64_t start, int64_t end) {
    const int64_t *ranges = plait_selection_ranges(s->rows);
    int64_t *rows = cli_resize(NULL, (size_t)(end - start) + 1, sizeof *rows);
    for (int64_t position = start; position < end; position++) {
        for (; position - s->passed >= ranges[2 * s->range + 1] - ranges[2 * s->range]; s->range++)
            s->passed += ranges[2 * s->range + 1] - ranges[2 * s->range];
        rows[position - start] = ranges[2 * s->range] + position - s->passed;
    }
    plait_selection *block = NULL;
    plait_selection_create_rows(s->context, end - start, rows, &block);
    free(rows);
    return block;
}

static int print_in_rank_order(plait_context *context, const char *text, int64_t size) {
    plait_plan *plan = NULL;
    plait_status status = plait_plan_create_batches(context, 1, (int[]){0}, &size, &plan);
    size_t total = status ? 0 : (size_t)plait_plan_received_count(plan);
    char *all = cli_resize(NULL, total + 1, 1);
    int code = cli_check(context, status ? status : plait_exchange(plan, 1, text, all));
    if (!code)
        (void)fwrite(all, 1, total, stdout);
    free(all);
    plait_plan_destroy(plan);
    return code;
}

static int print_block(const sheet *s, const plait_selection *block, bool header) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    int failed = !out;
    if (out) {
        if (header)
            put_header(out, s);
        put_rows(out, s, block);
        failed = ferror(out);
        failed |= fclose(out) != 0;
    }
    int code =
        cli_largest(failed != 0) ? cli_fail("out of memory") : print_in_rank_order(s->context, text, (int64_t)size);
    free(text);
    return code;
}

/* Returns how many rows a window has. */
static int64_t allocate_window(sheet *s) {
    int64_t width = 1, values = cli_shared.library.memory / BYTES_PER_VALUE;
    for (int64_t i = 0; i < s->count; i++)
        width += s->widths[i];
    int64_t rows = (values && values < WINDOW_VALUES ? values : WINDOW_VALUES) / width + 1;
    size_t block = (size_t)(rows / cli_ranks()) + 1;
    for (int64_t i = 0; i < s->count; i++) {
        s->columns[i].values = cli_resize(NULL, block * (size_t)s->widths[i] + 1, plait_type_size(s->columns[i].type));
        s->columns[i].present = cli_resize(NULL, block, 1);
    }
    return rows;
}

static int print_sheet(sheet *s) {
    int64_t window = allocate_window(s), total = plait_selection_row_count(s->rows);
    int code = CLI_OK;
    for (int64_t start = 0; !code && (start == 0 || start < total) && !cli_agree(ferror(stdout)); start += window) {
        int64_t rows = total - start < window ? total - start : window;
        plait_selection *block = cut_block(s, start + plait_block_start(rows, cli_ranks(), cli_rank()),
                                           start + plait_block_start(rows, cli_ranks(), cli_rank() + 1));
        code = cli_check(s->context, plait_population_read(s->population, block, s->count, s->columns));
        if (!code)
            code = print_block(s, block, start == 0 && cli_rank() == 0);
        plait_selection_destroy(block);
    }
    return code;
}

/* PLAIT_TYPE_STORED for what a cell of CSV cannot hold. */
static plait_type printed_type(plait_type type) {
    if (type == PLAIT_TYPE_FLOAT32)
        return PLAIT_TYPE_FLOAT64;
    if (type >= PLAIT_TYPE_INT8 && type <= PLAIT_TYPE_UINT32)
        return PLAIT_TYPE_INT64;
    return type == PLAIT_TYPE_COMPLEX128 ? PLAIT_TYPE_STORED : type;
}

static bool only_locates_attributes(const char *name) {
    return (!strncmp(name, "node_", 5) || !strncmp(name, "edge_", 5)) &&
           (!strcmp(name + 5, "group_id") || !strcmp(name + 5, "group_index"));
}

static int choose_columns(sheet *s, const char *path) {
    bool named = column_names.count > 0;
    int64_t count = named ? column_names.count : s->info.property_count;
    s->columns = cli_resize(NULL, (size_t)count + 1, sizeof *s->columns);
    s->widths = cli_resize(NULL, (size_t)count + 1, sizeof *s->widths);
    for (int64_t i = 0; i < count; i++) {
        const char *name = named ? column_names.items[i] : s->info.properties[i];
        plait_property_info property = {.size = sizeof property};
        if (cli_check(s->context, plait_population_describe_property(s->population, name, &property)))
            return CLI_FAILURE;
        plait_type type = printed_type(property.type);
        if (!type && named)
            return cli_fail("%s: %s does not hold numbers or text of one shape", path, name);
        if (!type) {
            cli_warn("%s: %s is left out, as it does not hold numbers or text of one shape", path, name);
        } else if (named || !only_locates_attributes(name)) {
            s->widths[s->count] = property.row_elements;
            s->columns[s->count++] = (plait_population_request){.size = sizeof *s->columns, .name = name, .type = type};
        }
    }
    return CLI_OK;
}

/* For a step that every rank takes by itself, with the same input. */
static int agree_on(const sheet *s, const char *option, plait_status status) {
    int worst = cli_largest((int)status);
    if (worst == PLAIT_ERROR_MEMORY)
        return cli_fail("out of memory");
    return worst ? cli_wrong_call("%s: %s", option, plait_context_error(s->context)) : CLI_OK;
}

static int parse(const sheet *s, const char *option, const char *text, plait_selection **out) {
    return text ? agree_on(s, option, plait_selection_parse(s->context, text, out)) : CLI_OK;
}

static int choose_rows(sheet *s, const char *path, const plait_selection *sources, const plait_selection *targets) {
    if (sources && targets)
        return cli_check(s->context, plait_population_connecting(s->population, sources, targets, &s->rows));
    if (sources)
        return cli_check(s->context, plait_population_efferent(s->population, sources, &s->rows));
    if (targets)
        return cli_check(s->context, plait_population_afferent(s->population, targets, &s->rows));
    if (!s->rows)
        return agree_on(s, path, plait_selection_create(s->context, 1, (int64_t[]){0, s->info.rows}, &s->rows));
    const int64_t *range = plait_selection_ranges(s->rows);
    for (int64_t left = plait_selection_range_count(s->rows); left > 0; left--, range += 2)
        if (range[0] < range[1] && range[1] > s->info.rows)
            return cli_fail("%s: population %s has %" PRId64 " rows, so there is no row %" PRId64, path, s->info.name,
                            s->info.rows, range[1] - 1);
    return CLI_OK;
}

static int open_population(sheet *s, const char *path, plait_population_kind kind) {
    plait_status status = plait_table_open(s->context, 1, &path, &s->table);
    if (!status)
        status = plait_population_open(s->table, kind, population_name, &s->population);
    plait_population_describe(s->population, &s->info);
    if (status == PLAIT_ERROR_ARGUMENT && s->table)
        return cli_fail("%s (use --population)", plait_context_error(s->context));
    return cli_check(s->context, status);
}

static int print_population(plait_context *context, const char *path, plait_population_kind kind) {
    sheet s = {.context = context, .info = {.size = sizeof s.info}};
    plait_selection *sources = NULL, *targets = NULL;
    int code = parse(&s, "--rows", rows_text, &s.rows);
    code = code ? code : parse(&s, "--afferent", afferent_text, &targets);
    code = code ? code : parse(&s, "--efferent", efferent_text, &sources);
    code = code ? code : open_population(&s, path, kind);
    code = code ? code : choose_columns(&s, path);
    code = code ? code : choose_rows(&s, path, sources, targets);
    code = code ? code : print_sheet(&s);
    for (int64_t i = 0; i < s.count; i++) {
        free(s.columns[i].values);
        free(s.columns[i].present);
    }
    free(s.columns);
    free(s.widths);
    plait_selection_destroy(sources);
    plait_selection_destroy(targets);
    plait_selection_destroy(s.rows);
    plait_population_destroy(s.population);
    plait_table_destroy(s.table);
    return code;
}

static int run_edges(plait_context *context, int count, const char *const *operands) {
    (void)count;
    return print_population(context, operands[0], PLAIT_POPULATION_EDGES);
}

static int run_nodes(plait_context *context, int count, const char *const *operands) {
    (void)count;
    return print_population(context, operands[0], PLAIT_POPULATION_NODES);
}

#define POPULATION_OPTION                                                                                              \
    { "population", .value = "NAME", .help = "needed if the file has several", .text = &population_name }
#define COLUMNS_OPTION                                                                                                 \
    { "columns", .value = "A,B", .help = "the properties to print; default: all", .comma_list = &column_names }
#define CSV_DETAILS                                                                                                    \
    "The first column is the row number. Numbers read back exactly, enumerations print as their labels, and a value "  \
    "that a row's group lacks is empty. A range START:END leaves END out."

static const cli_option edge_options[] = {
    POPULATION_OPTION,
    {"afferent", .value = "IDS", .help = "only edges that end at these nodes, such as 3,10:20", .text = &afferent_text},
    {"efferent", .value = "IDS", .help = "only edges that start at these nodes", .text = &efferent_text},
    COLUMNS_OPTION,
    {0}};

static const cli_option node_options[] = {
    POPULATION_OPTION,
    {"rows", .value = "RANGES", .help = "these rows in this order, such as 5:9,0:3,7", .text = &rows_text},
    COLUMNS_OPTION,
    {0}};

const cli_command cli_sonata_edges = {
    .name = "sonata edges",
    .operands = "FILE",
    .least = 1,
    .most = 1,
    .summary = "print a SONATA population's edges as CSV",
    .details = CSV_DETAILS " With both --afferent and --efferent, the edges that connect the two are printed.",
    .examples = "plait sonata edges edges.h5 --afferent 3,10:20 --columns source_node_id,delay\n",
    .options = edge_options,
    .run = run_edges};

const cli_command cli_sonata_nodes = {.name = "sonata nodes",
                                      .operands = "FILE",
                                      .least = 1,
                                      .most = 1,
                                      .summary = "print a SONATA population's nodes as CSV",
                                      .details = CSV_DETAILS,
                                      .examples = "plait sonata nodes nodes.h5 --population V1 --rows 0:10\n",
                                      .options = node_options,
                                      .run = run_nodes};
