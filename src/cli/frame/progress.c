/* The progress bar: one line of the terminal with the phase, the rate and the time left. */
#include "frame.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 20,
    LINE_SIZE = 128
};
static const double redraw_seconds = 0.1;

static struct {
    char name[32];
    double start, last_drawn;
    int64_t first_done;
} phase;
static int drawn_width;

static bool is_wanted(void) {
    return cli_rank() == 0 && !cli_shared.quiet && (cli_shared.progress || isatty(STDERR_FILENO));
}

/* A line that wrapped could not be drawn over. */
static int usable_width(void) {
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_col == 0)
        return 79;
    return window.ws_col - 1;
}

static void draw(int64_t done, int64_t total, double seconds) {
    double fraction = done < total ? (double)done / (double)total : 1;
    char bar[BAR_WIDTH + 1] = {0};
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < (int)(fraction * BAR_WIDTH) ? '#' : '-';

    char line[LINE_SIZE];
    int length = snprintf(line, sizeof line, "%s [%s] %3d%%", phase.name, bar, (int)(100 * fraction));
    double rate = seconds > 0 ? (double)(done - phase.first_done) / seconds : 0;
    if (rate >= 1) {
        long long left = done < total ? (long long)((double)(total - done) / rate + 0.5) : 0;
        snprintf(line + length, sizeof line - (size_t)length, "  %s/s  %lld:%02lld left", cli_size((int64_t)rate).text,
                 left / 60, left % 60);
    }
    int width = usable_width();
    if ((int)strlen(line) > width)
        line[width] = '\0';
    fprintf(stderr, "\r%-*s", drawn_width, line);
    drawn_width = (int)strlen(line);
}

static void show(const char *name, int64_t done, int64_t total) {
    double now = cli_now();
    if (strncmp(name, phase.name, sizeof phase.name - 1) != 0 || done < phase.first_done) {
        snprintf(phase.name, sizeof phase.name, "%s", name);
        phase.start = now;
        phase.first_done = done;
    } else if (now - phase.last_drawn < redraw_seconds && done < total) {
        return;
    }
    phase.last_drawn = now;
    draw(done, total, now - phase.start);
}

int cli_note_progress(void *user_data, const char *name, int64_t done, int64_t total) {
    (void)user_data;
    bool committing = strcmp(name, "commit") == 0;
    if (committing)
        cli_await_forewarned_signal();
    if (committing || strcmp(name, "update") == 0)
        interrupt_hold();
    else if (total > 0 && is_wanted())
        show(name, done, total);
    return interrupt_has_come();
}

void cli_clear_progress(void) {
    if (drawn_width > 0)
        fprintf(stderr, "\r%*s\r", drawn_width, "");
    drawn_width = 0;
}
