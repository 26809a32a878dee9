openapi: 3.1.0
info:
  title: relog listener
  version: "1"
  description: >-
    Serves relog's change logs. listener.md says how to use it. Ignore members, and lines with an `op`, that you do
    not know. An unknown query parameter is refused, and an empty one counts as missing.
servers:
  - url: http://127.0.0.1:7420
security:
  - basic: []
  - {}

paths:
  /v1/sources:
    get:
      operationId: listSources
      summary: The sources that the user may read
      responses:
        "200":
          description: The sources. Their tokens are null while there is no change log.
          content:
            application/json:
              schema:
                type: object
                required: [sources]
                properties:
                  sources:
                    type: array
                    items:
                      type: object
                      required: [name, earliest, end]
                      properties:
                        name: {$ref: "#/components/schemas/Name"}
                        earliest: {$ref: "#/components/schemas/OptionalToken"}
                        end: {$ref: "#/components/schemas/OptionalToken"}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/sources/{source}/tables:
    parameters:
      - $ref: "#/components/parameters/source"
    get:
      operationId: listTables
      summary: The definitions of the captured tables
      parameters:
        - $ref: "#/components/parameters/tables"
        - $ref: "#/components/parameters/exclude_tables"
        - $ref: "#/components/parameters/columns"
        - $ref: "#/components/parameters/exclude_columns"
      responses:
        "200":
          description: The definitions as of `token`, which is the change log's end.
          content:
            application/json:
              schema:
                type: object
                required: [token, tables]
                properties:
                  token: {$ref: "#/components/schemas/Token"}
                  tables:
                    type: array
                    items:
                      type: object
                      required: [id, table, schema, name, inserts_only, columns, key_columns]
                      properties:
                        id: {type: integer, description: Survives renames.}
                        table: {type: string, description: As lines name it.}
                        schema: {type: string}
                        name: {type: string}
                        inserts_only: {type: boolean, description: Updates and deletes are not captured.}
                        columns: {$ref: "#/components/schemas/Columns"}
                        key_columns: {$ref: "#/components/schemas/KeyColumns"}
                        generation: {$ref: "#/components/schemas/Generation"}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/sources/{source}/changes:
    parameters:
      - $ref: "#/components/parameters/source"
    get:
      operationId: streamChanges
      summary: The change log, from a place to its present end or without end
      parameters:
        - name: from
          in: query
          description: >-
            `earliest`, `now`, a time, or the token to start after. The default is the consumer's token, or else
            `earliest`.
          schema: {type: string}
          example: now
        - name: follow
          in: query
          schema: {type: boolean, default: false}
          example: false
        - name: format
          in: query
          description: "`blocks` is for other relogs; log-format.md describes it."
          schema: {enum: [json, blocks], default: json}
          example: json
        - name: consumer
          in: query
          description: Made if it is new. It holds the change log from the stream's start.
          schema: {$ref: "#/components/schemas/Name"}
          example: billing
        - $ref: "#/components/parameters/tables"
        - $ref: "#/components/parameters/exclude_tables"
        - $ref: "#/components/parameters/columns"
        - $ref: "#/components/parameters/exclude_columns"
      responses:
        "200":
          description: The stream. The schema is that of each line.
          content:
            application/x-ndjson:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/ChangeLine"
                  - $ref: "#/components/schemas/SchemaLine"
                  - $ref: "#/components/schemas/RefreshLine"
                  - $ref: "#/components/schemas/HeartbeatLine"
                  - $ref: "#/components/schemas/ErrorLine"
            application/octet-stream: {}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/sources/{source}/consumers:
    parameters:
      - $ref: "#/components/parameters/source"
    get:
      operationId: listConsumers
      summary: The user's named consumers, or all for an admin
      responses:
        "200":
          description: The consumers.
          content:
            application/json:
              schema:
                type: object
                required: [consumers]
                properties:
                  consumers:
                    type: array
                    items:
                      type: object
                      required: [name, user, token, lag_changes, last_seen, streaming]
                      properties:
                        name: {$ref: "#/components/schemas/Name"}
                        user: {type: [string, "null"]}
                        token: {$ref: "#/components/schemas/Token"}
                        lag_changes: {type: integer}
                        last_seen: {type: string, format: date-time}
                        streaming: {type: boolean}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/sources/{source}/consumers/{name}:
    parameters:
      - $ref: "#/components/parameters/source"
      - $ref: "#/components/parameters/name"
    put:
      operationId: acknowledge
      summary: Releases the change log up to a token, and makes the consumer if it is new
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [token]
              properties:
                token: {$ref: "#/components/schemas/Token"}
            example: {token: 0000000000000007-5d2c8f1e9a7b3c40}
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      operationId: dropConsumer
      summary: Removes the consumer with its hold and its refreshes
      responses:
        "204": {description: "It is gone, or was not there."}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/sources/{source}/consumers/{name}/refreshes:
    parameters:
      - $ref: "#/components/parameters/source"
      - $ref: "#/components/parameters/name"
    get:
      operationId: listRefreshes
      summary: The consumer's requests that still stand
      responses:
        "200":
          description: None if there is no such consumer.
          content:
            application/json:
              schema:
                type: object
                required: [refreshes]
                properties:
                  refreshes:
                    type: array
                    items:
                      type: object
                      required: [id, table_id]
                      properties:
                        id: {$ref: "#/components/schemas/RefreshId"}
                        table_id: {type: integer}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      operationId: addRefreshes
      summary: Asks for tables' present rows
      description: >-
        Needs `can_refresh`. Each request replaces an earlier one for its table, and goes when its end is
        acknowledged. A new consumer starts at the change log's end.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                tables:
                  description: Patterns, of which each must match a table. Left out, it is every table.
                  type: array
                  minItems: 1
                  items: {type: string}
            example: {tables: [public.orders]}
      responses:
        "200":
          description: One request for each table.
          content:
            application/json:
              schema:
                type: object
                required: [refreshes]
                properties:
                  refreshes:
                    type: array
                    items:
                      type: object
                      required: [id, table]
                      properties:
                        id: {$ref: "#/components/schemas/RefreshId"}
                        table: {type: string}
        default: {$ref: "#/components/responses/Refusal"}
    put:
      operationId: setRefreshes
      summary: Replaces all the consumer's requests; for other relogs
      description: They stay until they are replaced. Any but an empty list needs `can_refresh`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [refreshes]
              properties:
                refreshes:
                  type: array
                  items:
                    type: object
                    required: [id, table_id]
                    properties:
                      id: {$ref: "#/components/schemas/RefreshId"}
                      table_id: {type: integer, minimum: 1}
                      whole: {type: boolean, description: As one chunk.}
                      held: {type: boolean, description: It is to wait for now.}
                      scope: {type: string, description: Passed on in its events. Every row is still read.}
                      keys: {type: string, description: "Only these rows: keys as the log counts them, in hex."}
            example: {refreshes: [{id: 7be2a1c09d3f5e46, table_id: 1, whole: false, held: true, scope: "", keys: ""}]}
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/sources/{source}/barriers:
    parameters:
      - $ref: "#/components/parameters/source"
    post:
      operationId: askBarrier
      summary: Asks capture to log all that the source has committed
      responses:
        "200":
          description: The ticket to ask about.
          content:
            application/json:
              schema:
                type: object
                required: [ticket]
                properties:
                  ticket: {$ref: "#/components/schemas/Ticket"}
        default: {$ref: "#/components/responses/Refusal"}

  /v1/sources/{source}/barriers/{ticket}:
    parameters:
      - $ref: "#/components/parameters/source"
      - {name: ticket, in: path, required: true, schema: {$ref: "#/components/schemas/Ticket"}}
    get:
      operationId: showBarrier
      summary: Whether that is done; it does not wait
      responses:
        "200":
          description: The barrier's state.
          content:
            application/json:
              schema:
                type: object
                required: [reached, sequence]
                properties:
                  reached: {type: boolean}
                  sequence:
                    type: integer
                    description: Once reached, the first half of a token up to which the log has it all; else 0.
        default: {$ref: "#/components/responses/Refusal"}

components:
  securitySchemes:
    basic: {type: http, scheme: basic}

  parameters:
    source: {name: source, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    name: {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    tables:
      name: tables
      in: query
      description: Patterns with commas between them. The default is every table.
      schema: {type: string}
      example: public.*
    exclude_tables: {name: exclude_tables, in: query, schema: {type: string}, example: tmp_*}
    columns:
      name: columns
      in: query
      description: A table that any of these patterns names keeps only the columns that they match, and its key.
      schema: {type: string}
      example: orders.total
    exclude_columns: {name: exclude_columns, in: query, schema: {type: string}, example: orders.note}

  responses:
    Refusal:
      description: A retry can cure 429 and 503, which have a Retry-After header.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {$ref: "#/components/schemas/Error"}

  schemas:
    Name: {type: string, pattern: "^[A-Za-z0-9_][A-Za-z0-9_-]{0,62}$"}
    Token: {type: string, pattern: "^[0-9a-f]{16}-[0-9a-f]{16}$"}
    OptionalToken: {oneOf: [{$ref: "#/components/schemas/Token"}, {type: "null"}]}
    RefreshId: {type: string, pattern: "^[0-9a-f]{16}$"}
    Ticket: {type: string, pattern: "^[0-9]+$"}
    Row: {type: object, description: Values by column. One that the source did not log is absent.}
    KeyColumns: {type: array, items: {type: string}}
    Generation:
      type: integer
      description: Absent for 0. It changes when rows have changed in a way that the log does not hold.
    Columns:
      type: array
      items:
        type: object
        required: [name, type, native_type, nullable]
        properties:
          name: {type: string}
          type: {type: string}
          native_type: {type: string}
          nullable: {type: boolean}
    Error:
      type: object
      required: [code, message, remedy]
      properties:
        code:
          enum: [bad_request, unauthorized, forbidden, not_found, method_not_allowed, gap, too_large, too_many,
                 failed, unavailable]
        message: {type: string}
        remedy: {type: string}
    ChangeLine:
      type: object
      required: [token, source, table, op, last]
      properties:
        token: {$ref: "#/components/schemas/Token"}
        source: {type: string}
        table: {type: string}
        op: {enum: [insert, update, delete, truncate, load]}
        txid: {type: string, description: "Absent, like `commit_time`, in a refresh's chunk."}
        commit_time: {type: string, format: date-time}
        user: {type: string}
        key: {$ref: "#/components/schemas/Row"}
        before: {$ref: "#/components/schemas/Row"}
        after: {$ref: "#/components/schemas/Row"}
        last: {type: boolean, description: It ends a transaction or a chunk.}
    SchemaLine:
      type: object
      required: [token, source, table, op, txid, commit_time, columns, key_columns, last]
      properties:
        token: {$ref: "#/components/schemas/Token"}
        source: {type: string}
        table: {type: string}
        op: {const: schema}
        txid: {type: string}
        commit_time: {type: string, format: date-time}
        user: {type: string}
        columns: {$ref: "#/components/schemas/Columns"}
        key_columns: {$ref: "#/components/schemas/KeyColumns"}
        generation: {$ref: "#/components/schemas/Generation"}
        dropped: {const: true}
        last: {type: boolean}
    RefreshLine:
      type: object
      required: [token, source, table, op, refresh, scope, whole, last]
      properties:
        token: {$ref: "#/components/schemas/Token"}
        source: {type: string}
        table: {type: string}
        op: {enum: [refresh_begin, refresh_end, refresh_abort]}
        refresh: {$ref: "#/components/schemas/RefreshId"}
        scope: {enum: [table, keys]}
        whole: {type: boolean}
        reason: {type: string, description: Why it is aborted.}
        last: {type: boolean}
    HeartbeatLine:
      type: object
      required: [op, end]
      properties:
        op: {const: heartbeat}
        token: {$ref: "#/components/schemas/Token", description: All up to it is sent. Absent in a transaction.}
        end: {$ref: "#/components/schemas/Token", description: The change log's end.}
    ErrorLine:
      type: object
      required: [op, error]
      properties:
        op: {const: error}
        error: {$ref: "#/components/schemas/Error"}
