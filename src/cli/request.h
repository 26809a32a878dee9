/* What the commands that leave a request for a subscription share. The main thread only. */
#pragma once

#include "cli/commands.h"

/* The subscription that the first operand names, and how it is doing. */
typedef struct {
    const Arguments *arguments;
    const Config *config;
    const SubscriptionSettings *subscription;
    Control *control;
    WorkerStatus status;
    bool running;
    Arena arena;
} Request;

/* Opens the request, has `make` leave it, and gives the exit status. */
ExitStatus request_run(const Arguments *arguments, const Config *config, bool (*make)(Request *, Error *));
/* Reads `status` and `running` again. */
bool request_look(Request *request, Error *err);
/* The operands after the first. */
bool request_tables(Request *request, Patterns *tables, Error *err);
/* Says when it will be carried out. */
void request_announce(const Request *request, const char *event);
