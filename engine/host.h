/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The engine's side of the exchange with a host that runs many inputs; see exchange.h.
 */
#pragma once

#include "core.h"
#include "records.h"

extern Exchange *exchange;

void host_connect(void);
void host_ring(void);
/* Returns once the word no longer holds the value. */
void host_await_change(uint32_t *word, UInt value);
/* Returns once there is an order that has not been carried out. */
void host_await_order(void);
void host_finish_order(Int status);
