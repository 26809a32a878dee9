/* SQLite as a target: sqlite:PATH. */
#pragma once

#include "deliver/target.h"

extern const TargetConnector sqlite_target;
