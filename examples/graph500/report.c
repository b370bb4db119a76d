/* The statistics that the Graph500 specification asks for, under its names. */
#include "graph500.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Quantiles interpolate between the middles of the sorted values' equal shares. */
static void print_quartiles(const char *quantity, const double *values, int count) {
    static const char *const names[] = {"min", "firstquartile", "median", "thirdquartile", "max"};
    double sorted[MOST_SEARCHES];
    memcpy(sorted, values, (size_t)count * sizeof *sorted);
    qsort(sorted, (size_t)count, sizeof *sorted, ascending);
    for (int quarter = 0; quarter <= 4; quarter++) {
        double position = fmin(fmax(count * quarter / 4.0 - 0.5, 0), count - 1);
        double below = sorted[(int)floor(position)], above = sorted[(int)ceil(position)];
        printf("%s_%s: %.12g\n", names[quarter], quantity, below + (above - below) * (position - floor(position)));
    }
}

typedef struct moments {
    double mean, deviation;
} moments;

static moments moments_of(const double *values, int count) {
    double sum = 0, squares = 0;
    for (int at = 0; at < count; at++)
        sum += values[at];
    double mean = sum / count;
    for (int at = 0; at < count; at++)
        squares += (values[at] - mean) * (values[at] - mean);
    return (moments){mean, sqrt(squares / (count - 1))};
}

static void print_distribution(const char *quantity, const double *values, int count) {
    print_quartiles(quantity, values, count);
    moments spread = moments_of(values, count);
    printf("mean_%s: %.12g\nstddev_%s: %.12g\n", quantity, spread.mean, quantity, spread.deviation);
}

void print_report(const graph_job *job, const results *measured) {
    int count = measured->count;
    printf("SCALE: %d\nedgefactor: %d\nNBFS: %d\n", job->scale, EDGE_FACTOR, count);
    printf("num_mpi_processes: %d\nconstruction_time: %.12g\n", job->ranks, measured->construction_seconds);
    print_distribution("time", measured->seconds, count);
    print_distribution("nedge", measured->edges, count);

    double rates[MOST_SEARCHES] = {0}, paces[MOST_SEARCHES] = {0};
    for (int at = 0; at < count; at++) {
        rates[at] = measured->edges[at] / measured->seconds[at];
        paces[at] = 1 / rates[at];
    }
    print_quartiles("TEPS", rates, count);
    moments pace = moments_of(paces, count);
    printf("harmonic_mean_TEPS: %.12g\n", 1 / pace.mean);
    printf("harmonic_stddev_TEPS: %.12g\n", pace.deviation / (pace.mean * pace.mean * sqrt(count - 1)));
}
