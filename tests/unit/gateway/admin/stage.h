/* An office, two workers' liaisons and a store, all real and on one loop. The stage plays the
 * keeper. */
#pragma once

#include "gateway/admin/office_run.h"
#include "gateway/liaison/liaison.h"
#include "gateway/net/channel.h"
#include "gateway/store/store.h"

#define AGENT "builder"
#define SESSION "standing-" AGENT

enum {
    WORKER_COUNT = 2,
    NO_ANSWER = -1,
};

struct stage {
    const char *folder;
    struct arena arena;
    struct error error;
    struct loop loop;
    struct config config;
    struct store *store; /* an operator's */
    struct office *office;
    struct liaison *workers[WORKER_COUNT];

    struct channel channel;
    uint64_t refresh, bulletin, last_line, nonsense_line;
    bool holds_back_bulletins;
    struct buffer roster;
};

extern struct stage stage;

struct probe {
    struct question question;
    uint8_t id[AUDIT_ID_SIZE];
    int kind; /* or NO_ANSWER */
    uint64_t spend;
    struct slice approval, approver;
};

void stage_open(const char *folder, const char *settings, const char *policy);
void stage_close(void);
void stage_configure(const char *settings, const char *policy);

void stage_stop_office(void);
void stage_start_office(void);
void stage_replace_worker(size_t index);
int stage_open_line(void); /* a socket to the office, as a worker would get */
void stage_announce(void);
void stage_confirm_bulletin(void);

/* Turns the loop; fails the test if it takes too long. */
void stage_turn(void);
#define TURN_UNTIL(condition)                                                                      \
    while (!(condition))                                                                           \
    stage_turn()

/* Until the office has dealt with all that the workers have said, in their prompt lanes. */
void stage_settle(void);

struct probe *probe_create(void); /* with an id of its own */
struct party probe_party(const struct probe *probe);
int probe_await(struct probe *probe);
