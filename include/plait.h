/* All of plait. Each header is the reference for its part; plait/core.h gives the conventions that they share. */
#ifndef PLAIT_H
#define PLAIT_H

#include <plait/binding.h>
#include <plait/concat.h>
#include <plait/core.h>
#include <plait/couple.h>
#include <plait/datatype.h>
#include <plait/exchange.h>
#include <plait/file.h>
#include <plait/forest.h>
#include <plait/key.h>
#include <plait/lime.h>
#include <plait/partition.h>
#include <plait/probe.h>
#include <plait/selection.h>
#include <plait/sonata.h>
#include <plait/table.h>
#include <plait/table_writer.h>

#endif
