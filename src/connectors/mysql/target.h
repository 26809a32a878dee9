/* MySQL and MariaDB as a target: mysql:// and mariadb:// URLs. */
#pragma once

#include "deliver/target.h"

extern const TargetConnector mysql_target;
