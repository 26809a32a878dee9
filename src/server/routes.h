/* The routes under /v1, as docs/openapi.yaml describes them. Each handler runs on the connection's thread
 * once the body is in, for a user who may read `exchange->source`, and either answers or refuses. */
#pragma once

#include "log/reader.h"
#include "model/projection.h"
#include "server/exchange.h"

/* Sets the exchange's handler, source and name, or refuses. */
bool routes_find(Exchange *exchange);

void route_list_sources(Exchange *exchange);
void route_list_tables(Exchange *exchange);
void route_ask_barrier(Exchange *exchange);
void route_show_barrier(Exchange *exchange);
void route_stream_changes(Exchange *exchange);
void route_list_consumers(Exchange *exchange);
void route_acknowledge(Exchange *exchange);
void route_drop_consumer(Exchange *exchange);
void route_list_refreshes(Exchange *exchange);
void route_add_refreshes(Exchange *exchange);
void route_set_refreshes(Exchange *exchange);
