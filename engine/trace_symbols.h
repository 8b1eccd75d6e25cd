/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * What debug information calls code and data. The results have been through printable().
 */
#pragma once

#include "core.h"

/* "0xADDRESS: function (file:line)", or as much of that as is known. */
const HChar *location_of(Addr instruction);
/* The variable, member or element that holds the address now; NULL if none is known. */
const HChar *variable_at(Addr address);
