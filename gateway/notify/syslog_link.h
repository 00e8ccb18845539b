/* The connection to a syslog server, made when it is needed and kept.
 *
 * Syslog has no acknowledgement. So messages on a stream count as sent once the server's TCP has
 * acknowledged them all, and datagrams once a moment has passed with no error. */
#pragma once

#include "gateway/net/timer.h"
#include "gateway/net/watch.h"
#include "gateway/notify/way_out.h"

/* The caller sets the first three, and leaves the rest zero. */
struct syslog_link {
    const struct syslog_settings *settings;
    const struct way_out *way_out;
    void (*on_sent)(struct syslog_link *link, const char *failure); /* later; NULL for success */

    struct slice_list messages; /* those that have not been written */
    struct timer step, deadline;
    struct lookup lookup;
    struct arena arena;
    struct dial *dial;
    struct stream *stream;
    struct watch socket; /* for datagrams */
    size_t failures;     /* to try a name's addresses in turn */
};

/* Borrows the messages, which have their framing, until `on_sent`. */
void syslog_link_send(struct syslog_link *link, struct slice_list messages);
void syslog_link_close(struct syslog_link *link); /* no callback follows; it stays usable */
