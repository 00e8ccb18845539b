/* The entry of `use` that a command line of `lockgate add` comes to. What the line leaves open is
 * offered: asked on a terminal, and otherwise taken and reported. */
#pragma once

#include "gateway/cli/command.h"
#include "gateway/config/settings.h"
#include "policy/load/use_entry.h"

extern const struct command_option add_options[];

struct addition {
    const struct invocation *invocation;
    struct loader loader; /* has no file name; its scratch arena owns the rest */
    struct node *node;    /* as it is to be written */
    struct use_entry entry;
};

/* Fills `node` and `entry`. A failure is a misuse. */
MUST_USE bool addition_read_options(struct addition *addition);

/* Adds `networks` if a host that the entry names is private. False if the user declines. */
MUST_USE bool addition_offer_networks(struct addition *addition, const struct settings *settings);
