/* Warnings for parts of NeXus, GADGET, MATLAB and km3pipe files that are joined as plain data. */
#include "concat/conventions/conventions.h"

static const pl_caution CAUTIONS[] = {
    {"NeXus event indices count from each input's start unless given --rebase", .name = "event_index"},
    {"NumPart_ThisFile counts one input's particles unless given --sum-attr", .attribute = "NumPart_ThisFile"},
    {"MATLAB's cells and structs refer to parts that are joined by name, and so are mixed up", .name = "#refs#"},
    {"km3pipe's _indices still count rows from the start of each input", .name = "_indices"},
    {0}};

const pl_convention PL_OTHER_FORMATS = {.is_plain = true, .cautions = CAUTIONS};
