/* The check of a new program before its first instruction, since an exec cannot be brokered. */
#pragma once

#include "sandbox/confinement.h"
#include "sandbox/recorder.h"

/* At the task's exec stop. If this is false, the task must be killed. */
bool gate_admits(const Confinement *confinement, const Recorder *recorder, const Task *task);
