/* Explains a missing filter. HDF5 passes over a plugin that does not load in silence, so this retraces its search. */
#include "h5/plugins.h"

#include "h5/library.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_FINDINGS = 3,
    LONGEST_FINDING = 400
};

/* Filters that hdf5plugin has, which is on PyPI and conda-forge. */
static const struct known_plugin {
    int id;
    const char *name, *debian_package;
} PLUGINS[] = {{307, "bzip2", "hdf5-filter-plugin"},
               {PL_FILTER_BLOSC, "blosc", "hdf5-filter-plugin-blosc-serial"},
               {PL_FILTER_LZ4, "lz4", "hdf5-filter-plugin"},
               {PL_FILTER_BITSHUFFLE, "bitshuffle", "bitshuffle"},
               {32013, "zfp", "hdf5-filter-plugin-zfp-serial"},
               {PL_FILTER_ZSTD, "zstd", NULL},
               {32017, "SZ", NULL},
               {32018, "FCIDECOMP", NULL},
               {32024, "SZ3", NULL},
               {32026, "blosc2", NULL},
               {32028, "SPERR", NULL}};

typedef struct explanation {
    char *text;
    int findings;
} explanation;

PL_PRINTF(2) static void say(const explanation *out, const char *format, ...) {
    size_t used = strlen(out->text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(out->text + used, PL_H5_EXPLANATION_SIZE - used, format, arguments);
    va_end(arguments);
}

static void report(explanation *out, const char *subject, const char *finding) {
    if (out->findings++ < MOST_FINDINGS)
        say(out, "%s%.*s%s%.*s", out->findings > 1 ? "; " : "", LONGEST_FINDING, subject, *subject ? ": " : "",
            LONGEST_FINDING, finding);
}

/* The loader's words name what is missing, which is often a library and not the plugin. */
static void try_library(explanation *out, const char *folder, const char *name) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return;
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    if (library) {
        dlclose(library);
        return;
    }
    const char *cause = dlerror();
    report(out, strstr(cause, path) ? "" : path, cause);
}

static void search_folder(explanation *out, const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing) {
        report(out, folder, strerror(errno));
        return;
    }
    int before = out->findings;
    for (const struct dirent *item; (item = readdir(listing));)
        if (fnmatch("lib*.so*", item->d_name, 0) == 0)
            try_library(out, folder, item->d_name);
    if (out->findings == before)
        report(out, folder, "no plugin there has it");
    closedir(listing);
}

static void retrace_search(explanation *out) {
    unsigned kinds = 0, count = 0;
    if (H5PLget_loading_state(&kinds) >= 0 && !(kinds & H5PL_FILTER_PLUGIN))
        report(out, "", "plugins are switched off, as by HDF5_PLUGIN_PRELOAD");
    else if (H5PLsize(&count) < 0 || !count)
        report(out, "", "HDF5 has no folder to look in");
    for (unsigned at = 0; at < count; at++) {
        char folder[PATH_MAX + 1] = "";
        if (H5PLget(at, folder, PATH_MAX) > 0)
            search_folder(out, folder);
    }
}

static const struct known_plugin *find_plugin(int id) {
    for (int64_t at = 0; at < PL_COUNT(PLUGINS); at++)
        if (PLUGINS[at].id == id)
            return &PLUGINS[at];
    return NULL;
}

static void name_packages(const explanation *out, int id) {
    const struct known_plugin *known = find_plugin(id);
    if (id == PL_FILTER_LZF)
        say(out, "Install Debian's hdf5-plugin-lzf");
    else if (!known)
        say(out, "Get it from the makers of the program that wrote the file");
    else if (known->debian_package)
        say(out, "Install Debian's %s or conda-forge's hdf5plugin", known->debian_package);
    else
        say(out, "Install conda-forge's hdf5plugin");
    say(out, ", and name its folder in HDF5_PLUGIN_PATH");
}

const char *pl_h5_explain_filter(const pl_filter *filter, char text[PL_H5_EXPLANATION_SIZE]) {
    explanation out = {text, 0};
    *text = '\0';
    if (filter->id == H5Z_FILTER_SZIP)
        return "the filter szip, which this HDF5 was built without; Debian's and conda-forge's have it";
    char name[PL_PIPELINE_TEXT_SIZE];
    const struct known_plugin *known = find_plugin(filter->id);
    pl_filter named = *filter;
    named.name = known ? known->name : filter->name ? filter->name : "unnamed";
    say(&out, "HDF5's plugin for filter %d (%s)", filter->id, pl_pipeline_describe(&(pl_pipeline){1, &named}, name));
    if (pl_filter_lacks(filter))
        say(&out, ", as this plait was built without %s", pl_filter_lacks(filter));
    say(&out, ". None loads (");
    pl_h5_handler handler = pl_h5_silence();
    retrace_search(&out);
    pl_h5_restore(handler);
    say(&out, "). ");
    name_packages(&out, filter->id);
    return text;
}
