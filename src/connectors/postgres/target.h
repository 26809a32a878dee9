/* PostgreSQL as a target: postgres:// and postgresql:// URLs. */
#pragma once

#include "deliver/target.h"

extern const TargetConnector postgres_target;
