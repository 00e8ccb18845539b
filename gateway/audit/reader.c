#include "gateway/audit/reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "gateway/audit/checkpoint_file.h"
#include "gateway/audit/encoding.h"
#include "gateway/audit/heap.h"
#include "gateway/audit/source.h"
#include "policy/base/list.h"
#include "policy/base/memory.h"
#include "policy/base/table.h"

/* A request. The window owns it, and after that its chain for as long as it is open. */
struct entry {
    uint8_t id[AUDIT_ID_SIZE];
    struct list open; /* linked while its outcome may still come */
    bool is_in_window;
    struct slice first, outcome; /* copies of the records' bytes */
};

struct chain {
    struct source source;
    struct list open;
    struct table open_by_id;
};

struct reader {
    struct audit_reading *reading;
    struct heap chains; /* by the time of the record at which each stands */
    struct heap window;
    size_t window_size;
    bool has_stopped;
    uint64_t visited;
};

static struct slice copy_of(struct slice bytes)
{
    return slice_make(memcpy(memory_resize(NULL, bytes.size), bytes.data, bytes.size), bytes.size);
}

static size_t entry_size(const struct entry *entry)
{
    return sizeof *entry + entry->first.size + entry->outcome.size;
}

static bool entry_decode(const struct entry *entry, struct audit_record *record)
{
    *record = (struct audit_record){0};
    if (!record_decode(entry->first, record))
        return false;
    if (record->kind != AUDIT_INTENT)
        return true;

    int64_t time_ms = record->time_ms;
    record->all_addresses = record->address;
    record->sent = SENT_UNKNOWN;
    record->outcome = OUTCOME_UNKNOWN;
    bool decoded = entry->outcome.size == 0 || record_decode(entry->outcome, record);
    record->time_ms = time_ms;
    return decoded;
}

static void visit_if_done(struct reader *reader, struct entry *entry)
{
    if (entry->is_in_window || list_is_linked(&entry->open))
        return;
    struct audit_record record;
    if (!reader->has_stopped && entry_decode(entry, &record)) {
        reader->has_stopped = !reader->reading->visit(reader->reading->context, &record);
        reader->visited++;
    }
    free((char *)entry->first.data);
    free((char *)entry->outcome.data);
    free(entry);
}

static void shrink_window(struct reader *reader, size_t size)
{
    while (reader->window_size > size) {
        struct entry *entry = heap_pop(&reader->window);
        reader->window_size -= entry_size(entry);
        entry->is_in_window = false;
        visit_if_done(reader, entry);
    }
}

static void close_entry(struct reader *reader, struct chain *chain, struct entry *entry)
{
    table_remove(&chain->open_by_id, slice_make(entry->id, AUDIT_ID_SIZE));
    list_remove(&entry->open);
    visit_if_done(reader, entry);
}

static void close_all_entries(struct reader *reader, struct chain *chain)
{
    for (struct list *node; (node = list_shift(&chain->open));)
        close_entry(reader, chain, CONTAINER_OF(node, struct entry, open));
}

static struct entry *find_open_entry(const struct chain *chain)
{
    return table_get(&chain->open_by_id, slice_make(chain->source.record.id, AUDIT_ID_SIZE));
}

static void add_entry(struct reader *reader, struct chain *chain)
{
    const struct audit_record *record = &chain->source.record;
    struct entry *entry = NEW(struct entry);
    entry->first = copy_of(chain->source.record_bytes);
    entry->is_in_window = true;
    if (record->kind == AUDIT_INTENT) {
        struct entry *namesake = find_open_entry(chain);
        if (namesake)
            close_entry(reader, chain, namesake);
        memcpy(entry->id, record->id, AUDIT_ID_SIZE);
        table_put(&chain->open_by_id, slice_make(entry->id, AUDIT_ID_SIZE), entry);
        list_append(&chain->open, &entry->open);
    }
    reader->window_size += entry_size(entry);
    heap_push(&reader->window, record->time_ms, entry);
}

/* False if the chain's record is not the outcome of an open intent. */
static bool join_outcome(struct reader *reader, struct chain *chain)
{
    struct entry *entry =
        chain->source.record.kind == AUDIT_OUTCOME ? find_open_entry(chain) : NULL;
    if (!entry)
        return false;
    entry->outcome = copy_of(chain->source.record_bytes);
    if (entry->is_in_window)
        reader->window_size += entry->outcome.size;
    close_entry(reader, chain, entry);
    return true;
}

/* Moves to the chain's next request, and has it wait for its turn there. */
static void advance(struct reader *reader, struct chain *chain)
{
    for (enum source_event event = SOURCE_RECORD; event != SOURCE_END;) {
        event = reader->has_stopped ? SOURCE_END : source_next(&chain->source);
        if (event != SOURCE_RECORD) {
            close_all_entries(reader, chain);
        } else if (!join_outcome(reader, chain)) {
            heap_push(&reader->chains, chain->source.record.time_ms, chain);
            return;
        }
    }
}

static void merge(struct reader *reader)
{
    size_t limit = reader->reading->window_size;
    for (struct chain *chain; (chain = heap_pop(&reader->chains));) {
        add_entry(reader, chain);
        advance(reader, chain);
        shrink_window(reader, limit ? limit : AUDIT_READ_WINDOW_SIZE);
    }
    shrink_window(reader, 0);
    heap_release(&reader->chains);
    heap_release(&reader->window);
}

static bool load_marks(const struct audit_reading *reading, struct arena *arena,
                       struct marks *marks, struct error *error)
{
    struct checkpoint last = {0};
    if (reading->public_keys &&
        !checkpoint_file_read_last(reading->log, reading->public_keys, arena, &last, error))
        return false;
    marks_add(marks, arena, &last);
    return true;
}

/* Returns how many records were sealed for another key. */
static uint64_t release_chains(struct chain chains[CHAIN_COUNT])
{
    uint64_t foreign_records = 0;
    for (unsigned i = 0; i < CHAIN_COUNT; i++) {
        foreign_records += chains[i].source.foreign_records;
        source_release(&chains[i].source);
        table_release(&chains[i].open_by_id);
    }
    return foreign_records;
}

bool audit_read(struct audit_reading *reading, struct error *error)
{
    SCOPED(arena_release) struct arena arena = {0};
    struct marks *marks = ARENA_NEW(&arena, struct marks, 1);
    struct log_file_list files;
    if (!load_marks(reading, &arena, marks, error) ||
        !listing_snapshot(reading->log, &arena, &files, error))
        return false;

    struct reader reader = {reading};
    struct chain *chains = ARENA_NEW(&arena, struct chain, CHAIN_COUNT);
    for (unsigned i = 0; i < CHAIN_COUNT; i++) {
        chains[i].source.key = reading->key;
        chains[i].source.walker = (struct walker){reading->log, i, listing_of_chain(files, i),
                                                  marks_sorted(marks, i), &reading->findings};
        list_init(&chains[i].open);
        advance(&reader, &chains[i]);
    }
    merge(&reader);

    uint64_t foreign_records = release_chains(chains);
    if (foreign_records && reader.visited == 0)
        return error_set(error, "wrong reader key: this log was sealed for another");
    if (foreign_records)
        return error_set(error, "records left out, as they were sealed for another key: %" PRIu64,
                         foreign_records);
    return true;
}
