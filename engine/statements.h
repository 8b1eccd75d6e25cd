/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Following taint through each kind of statement.
 */
#pragma once

#include "core.h"

/* Emits the statement with all that the layers add to it. */
void statements_follow(IRStmt *statement);
void statements_end_block(const IRSB *original);
