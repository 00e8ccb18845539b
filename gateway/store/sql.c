#include "gateway/store/sql.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "gateway/os/file.h"

void sql_refuse(struct database *database, enum store_result result, const char *format, ...)
{
    if (!sql_is_ok(database))
        return;
    database->result = result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(database->problem.text, sizeof database->problem.text, format, arguments);
    va_end(arguments);
}

static bool check(struct database *database, int status)
{
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE)
        sql_refuse(database, STORE_FAILED, "cannot use the store (%s): %s", database->name,
                   sqlite3_errmsg(database->handle));
    return sql_is_ok(database);
}

static void execute(struct database *database, const char *script)
{
    if (sql_is_ok(database))
        check(database, sqlite3_exec(database->handle, script, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(struct database *database, const char *text)
{
    sqlite3_stmt *statement = table_get(&database->statements, slice_of(text));
    if (statement)
        sqlite3_reset(statement);
    else if (check(database, sqlite3_prepare_v2(database->handle, text, -1, &statement, NULL)))
        table_put(&database->statements, slice_of(text), statement);
    return statement;
}

static int bind_value(sqlite3_stmt *statement, int place, const struct sql_value *value)
{
    const char *data = value->bytes.size ? value->bytes.data : ""; /* NULL would bind a NULL */
    if (value->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, place, value->number);
    if (value->type == SQLITE_BLOB)
        return sqlite3_bind_blob64(statement, place, data, value->bytes.size, SQLITE_STATIC);
    return sqlite3_bind_text64(statement, place, data, value->bytes.size, SQLITE_STATIC,
                               SQLITE_UTF8);
}

struct rows sql_query(struct database *database, const char *text, const struct sql_value *values)
{
    struct rows rows = {database, sql_is_ok(database) ? prepare(database, text) : NULL};
    for (int i = 0; sql_is_ok(database) && values[i].type; i++)
        check(database, bind_value(rows.statement, i + 1, &values[i]));
    return rows;
}

bool rows_next(struct rows rows)
{
    if (!sql_is_ok(rows.database))
        return false;
    int status = sqlite3_step(rows.statement);
    return check(rows.database, status) && status == SQLITE_ROW;
}

int64_t row_number(struct rows rows, int column)
{
    return sqlite3_column_int64(rows.statement, column);
}

unsigned row_choice(struct rows rows, int column, unsigned last)
{
    if ((uint64_t)row_number(rows, column) <= last)
        return (unsigned)row_number(rows, column);
    sql_refuse(rows.database, STORE_FAILED, "the store (%s) is damaged: it has an unknown %s",
               rows.database->name, sqlite3_column_name(rows.statement, column));
    return 0;
}

struct slice row_view(struct rows rows, int column)
{
    const void *data = sqlite3_column_blob(rows.statement, column);
    return data ? slice_make(data, (size_t)sqlite3_column_bytes(rows.statement, column)) : S("");
}

struct slice row_copy(struct rows rows, int column, struct arena *arena)
{
    return arena_copy(arena, row_view(rows, column));
}

void row_fill(struct rows rows, int column, void *bytes, size_t size)
{
    struct slice value = slice_take(row_view(rows, column), size);
    memset(mempcpy(bytes, value.data, value.size), 0, size - value.size);
}

int64_t sql_run(struct database *database, const char *text, const struct sql_value *values)
{
    struct rows rows = sql_query(database, text, values);
    while (rows_next(rows))
        continue;
    return sql_is_ok(database) ? sqlite3_changes(database->handle) : 0;
}

int64_t sql_number(struct database *database, const char *text, const struct sql_value *values)
{
    struct rows rows = sql_query(database, text, values);
    int64_t number = rows_next(rows) ? row_number(rows, 0) : 0;
    sqlite3_reset(rows.statement);
    return number;
}

/* A statement that has not run to its end keeps its view of the database. */
static void end_statements(struct database *database)
{
    size_t position = 0;
    for (sqlite3_stmt *each; (each = table_next(&database->statements, &position));)
        sqlite3_reset(each);
}

static bool is_in_transaction(const struct database *database)
{
    return database->handle && !sqlite3_get_autocommit(database->handle);
}

static void begin(struct database *database, bool is_light)
{
    if (!sql_is_ok(database) || is_in_transaction(database))
        return;
    end_statements(database);
    if (is_light != database->is_light)
        execute(database, is_light ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = FULL");
    if (sql_is_ok(database))
        database->is_light = is_light;
    SQL_RUN(database, "BEGIN IMMEDIATE");
}

void sql_begin(struct database *database)
{
    begin(database, false);
}

void sql_begin_light(struct database *database)
{
    begin(database, true);
}

void sql_begin_reading(struct database *database)
{
    if (!is_in_transaction(database))
        SQL_RUN(database, "BEGIN");
}

enum store_result sql_finish(struct database *database, struct error *error)
{
    end_statements(database);
    if (is_in_transaction(database))
        SQL_RUN(database, "COMMIT");
    if (is_in_transaction(database))
        sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
    enum store_result result = database->result;
    if (result != STORE_OK)
        *error = database->problem;
    database->result = STORE_OK;
    return result;
}

size_t sql_used_size(struct database *database)
{
    return (size_t)SQL_NUMBER(database,
                              "SELECT (page_count - freelist_count) * page_size "
                              "FROM pragma_page_count, pragma_freelist_count, pragma_page_size");
}

void sql_shrink(struct database *database)
{
    execute(database, "PRAGMA incremental_vacuum");
}

static int64_t read_version(struct database *database)
{
    execute(database, "CREATE TABLE IF NOT EXISTS migrations (version INTEGER PRIMARY KEY)");
    return SQL_NUMBER(database, "SELECT max(version) FROM migrations");
}

static void migrate(struct database *database, const char *const *migrations)
{
    int64_t newest = 0;
    while (migrations[newest])
        newest++;
    if (read_version(database) == newest)
        return;
    sql_begin(database);
    int64_t version = read_version(database);
    if (version > newest || version < 0)
        sql_refuse(
            database, STORE_FAILED,
            "the store (%s) was written by a newer Lockgate: its schema is version %lld, and "
            "this one knows up to %lld",
            database->name, (long long)version, (long long)newest);
    for (; sql_is_ok(database) && version < newest; version++) {
        execute(database, migrations[version]);
        SQL_RUN(database, "INSERT INTO migrations VALUES (?1)", NUMBER(version + 1));
    }
}

/* SQLite gives its other files the mode of this one. One that exists is left alone: to close it
 * would drop the locks of every handle in the process. */
static void create_private(struct database *database, const char *path)
{
    SCOPED(descriptor_close) int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 && errno != EEXIST)
        sql_refuse(database, STORE_FAILED, "cannot make %s: %s", path, strerror(errno));
}

void sql_open(struct database *database, const char *path, const struct schema *schema)
{
    create_private(database, path);
    if (!sql_is_ok(database) ||
        !check(database, sqlite3_open_v2(path, &database->handle,
                                         SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)))
        return;
    /* Root reads what the admin process, which faces the network, has written. */
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    sqlite3_busy_timeout(database->handle, schema->patience_ms);
    if (SQL_NUMBER(database, "PRAGMA page_count") == 0)
        execute(database, schema->birth);
    execute(database, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                      "PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 4194304");
    execute(database, schema->settings);
    migrate(database, schema->migrations);
}

void sql_close(struct database *database)
{
    size_t position = 0;
    for (sqlite3_stmt *each; (each = table_next(&database->statements, &position));)
        sqlite3_finalize(each);
    table_release(&database->statements);
    sqlite3_close(database->handle);
    database->handle = NULL;
}
