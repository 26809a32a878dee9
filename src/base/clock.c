#include "base/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/random.h>
#include <time.h>

static Micros read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

Micros clock_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

Micros clock_steady(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

bool clock_due(Micros *next, Micros interval)
{
    Micros now = clock_steady();
    if (now < *next)
        return false;
    *next = now + interval;
    return true;
}

TimeText time_text(Micros instant)
{
    Micros fraction = (instant % SECOND + SECOND) % SECOND;
    time_t seconds = (instant - fraction) / SECOND;
    struct tm parts;
    gmtime_r(&seconds, &parts);
    TimeText time;
    size_t length = strftime(time.text, sizeof time.text, "%Y-%m-%dT%H:%M:%S", &parts);
    snprintf(time.text + length, sizeof time.text - length, ".%06dZ", (int)fraction);
    return time;
}

bool time_parse(const char *text, Micros *instant)
{
    struct tm parts = {0};
    Micros fraction = 0;
    const char *at = strptime(text, "%Y-%m-%d", &parts);
    if (at && (*at == 'T' || *at == 't' || *at == ' ')) {
        at = strptime(at + 1, "%H:%M", &parts);
        if (at && *at == ':')
            at = strptime(at + 1, "%S", &parts);
        if (at && (*at == '.' || *at == ',')) {
            at++;
            for (Micros unit = SECOND / 10; isdigit((unsigned char)*at); unit /= 10)
                fraction += (*at++ - '0') * unit;
        }
        if (at && *at)
            at = strcasecmp(at, "z") == 0 || strcasecmp(at, " UTC") == 0 ? "" : strptime(at, " %z", &parts);
    }
    if (!at || *at)
        return false;
    long offset = parts.tm_gmtoff;
    int day = parts.tm_mday;
    *instant = (timegm(&parts) - offset) * SECOND + fraction;
    return parts.tm_mday == day; /* timegm moves 30 February on to March */
}

uint64_t random_id(void)
{
    uint64_t id = 0;
    while (id == 0)
        if (getentropy(&id, sizeof id) != 0)
            abort();
    return id;
}
