#include "sandbox/tree.h"
