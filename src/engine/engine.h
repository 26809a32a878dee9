/* Runs and supervises the workers of one configuration. An Engine belongs to one thread and borrows the
 * configuration until it is closed. */
#pragma once

#include "engine/config.h"

typedef struct Engine Engine;

typedef struct {
    bool once;
    bool failure_ends_run;   /* any worker's; otherwise only that of all sources */
    const char *const *only; /* sources, subscriptions and LISTENER_NAME, NULL-terminated; NULL for all */
} EngineOptions;

typedef enum { RUN_GOING, RUN_DONE, RUN_FAILED } RunState;

/* Takes every worker's lock, and starts none. */
Engine *engine_open(const Config *config, const EngineOptions *options, Error *err);
bool engine_start(Engine *engine, Error *err);
/* Call it often, until the run is no longer going. The cause of a failure has been logged. */
RunState engine_poll(Engine *engine);
/* Starts, stops and restarts what differs in `next`, and whatever has failed. It takes over `next`, which
 * stays valid until the next call if it was accepted. If not, nothing has changed. */
bool engine_reload(Engine *engine, Config *next, Error *err);
/* The loads under way, added up. */
LoadProgress engine_load_progress(Engine *engine);
/* Stops all workers. False if batch mode left something undone, whose cause has been logged. */
bool engine_stop(Engine *engine);
void engine_close(Engine *engine); /* accepts NULL */
