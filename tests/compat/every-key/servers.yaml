# With files.yaml, every key that relog takes. It is only parsed: nothing connects to these addresses.
data_dir: relog-data
log: {level: warning, format: json}
listen:
  address: ${LISTEN}
  tls: {cert: cert.pem, key: key.pem}
  users:
    etl:
      password_hash: $y$j9T$HASH
      role: reader
      sources: [shop]
      can_refresh: true
  insecure: false
  consumer_expiry: 7d
  max_connections: 100
  idle_timeout: 1m
  host_names: [relog.example]
sources:
  shop:
    url: ${POSTGRES_SOURCE}
    tables: [public.*]
    exclude_tables: [public.tmp_*]
    exclude_columns: [public.orders.card_number]
    start: 16/B374D848
    capture: true
    site: east
    retention: {keep: 1h30m, max_size: 20GB, when_full: evict}
    keyless: inserts_only
    publication: by_the_dba
    slot: by_the_dba
    chunk_rows: 1000
    backlog_window: 64MB
  crm: {url: "${MARIADB_SOURCE}", start: "binlog.000007:4", server_id: 77, chunk_rows: 1000}
  bus:
    url: ${KAFKA}
    topics: ["shop.*"]
    group: reports
    on_refresh: truncate
    unavailable_value_placeholder: __unavailable
    whole_old_rows: true
    properties: {session.timeout.ms: 20000}
    site: kafka/old
  hub: {url: "relog://${LISTEN}/shop", ca: cert.pem, tls: true, consumer: spoke, start: earliest}
  erp:
    url: oracle-redo:in
    directories: [online]
    dictionary: [dictionaries]
    load: extracts
    start: 2266634
    containers: [PDB1]
    prefix_schemas: true
    rowid_column: PLACE
    threads: [1, 2]
    checksums: false
    wait_for_logs: 5m
    on_partial_transaction: skip
    on_unreadable: refresh
  journal:
    url: ibmi-journal:in
    physical_files:
      SHOP/ORDERS: {dds: orders.pf, key: [rrn], rrn_column: rrn, members: [JAN, FEB], codepage: 273}
    time_zone: UTC
    format: type5
    entry_data_length: 1000
    null_indicator_length: 60
    codepage: "037"
    references: {FLDREF: fldref.pf}
    on_bad_value: set_null
    accept_entries: ["RCV0042:1207"]
    load_directory: copies
    start: 1200
    files: "*.jrn"
    ready: marker
    ready_suffix: .done
    expect_every: 1h
targets:
  reports: {url: "${POSTGRES_TARGET}", fire_triggers: true, site: west}
  archive: {url: "${MYSQL_TARGET}"}
  laptop: {url: "sqlite:copy.db"}
  topics:
    url: ${KAFKA}
    format: debezium
    topic: "{prefix}.{table}"
    topic_prefix: shop
    partitions: 6
    replication_factor: 3
    topic_config: {cleanup.policy: compact}
    bookmark_topic: "marks.{subscription}"
    properties: {linger.ms: 5}
    schemas: false
    key_schemas: true
    transaction_metadata: true
    connector: mariadb
    truncate_on_refresh: true
    tombstones_on_delete: false
    unavailable_value_placeholder: __unavailable
    decimal_handling_mode: string
    time_precision_mode: connect
    binary_handling_mode: hex
    interval_handling_mode: string
    hstore_handling_mode: map
    bigint_unsigned_handling_mode: precise
    include_unknown_datatypes: false
  hook:
    url: https://${LISTEN}/changes
    format: json
    headers: {X-Team: sales}
    signing_secret: not a real secret, but long enough
    max_rows: 500
    max_size: 2MB
    timeout: 10s
    ca: cert.pem
  queues:
    url: amqps://${LISTEN}
    queue: changes
    routes:
      - {table: public.orders, expression: "'orders.' || region", on_absent: default_queue}
    format: xml
    message_per: transaction
    max_size: 2MB
    max_in_flight: 10
    duplicate_id_property: _AMQ_DUPL_ID
    timeout: 10s
    ca: cert.pem
    xml_layouts:
      - table: public.orders
        element: Order
        namespace: urn:example:erp
        fields: {"@action": "@op", Id: id, Total/@currency: {constant: EUR}}
        on_other_event: skip
  drop_zone:
    url: file:out
    format: csv
    max_rows: 1000
    max_age: 90s
    compression: zstd
    file_mode: "0644"
    header: true
    records: multiple
    column_names: powerexchange
    null_text: "NULL"
    not_logged_text: "?"
    spreadsheet_safe: true
subscriptions:
  reporting:
    from: shop
    to: reports
    tables: [public.*]
    exclude_tables: [public.secrets]
    initial_load: false
    start: earliest
    refresh_every: 1w
    hash_secret: not a real secret, but long enough
    mode: mirror
    operations: [insert, update, delete, truncate]
    on_bad_value: set_null
    on_conflict: {largest: changed_at, additive: [visits]}
    on_schema_change: stop
    on_split_transaction: allow
    only_sites: [east]
    mappings:
      - table: public.orders
        as: sales.orders
        exclude_columns: [notes]
        rename: {amt: amount}
        where: region = 'EU'
        add: {email: keyed_hash(email), is_large: {value: total > 100, type: boolean}}
        constants: {division: "01", year: {value: "2026", type: integer}}
        key: [division, id]
        lookup:
          - from: crm
            table: customers
            match: {id: customer_id}
            columns: {customer_name: name}
            on_missing: set_null
            cache: {max_size: 1MB, max_age: 10s}
        mode: mirror
        operations: [insert, update, delete, truncate]
        on_conflict: source_wins
        additive: [total]
        on_bad_value: stop
        on_schema_change: apply
        refresh_every: 1d
      - {table: public.pages, owns: id < 1000000, on_conflict: {smallest: rank, additive: [visits]}}
      - {table: public.notes, on_conflict: {largest: rank}}
      - {table: public.tags, on_conflict: {source_wins_if: source.rank > target.rank}}
  archiving:
    from: crm
    to: archive
    mode: soft_delete
    deleted_column: gone_at
    except_sites: [west]
    mappings: [{table: orders, mode: soft_delete, deleted_column: removed_at}]
  first: {from: erp, to: laptop, on_conflict: {smallest: rank}, additive: [visits]}
  second: {from: hub, to: laptop, on_conflict: {source_wins_if: source.rank > target.rank}}
