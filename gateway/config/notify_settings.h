/* The settings' section `notify`: where events are sent. No error here repeats a URL. */
#pragma once

#include "policy/base/header.h"
#include "policy/origin.h"

enum topic {
    TOPIC_APPROVAL,
    TOPIC_SEQUENCE,
    TOPIC_CREDENTIAL,
    TOPIC_COUNT,
};

extern const char *const topic_names[]; /* in that order, and then NULL */

/* Where a POST goes. At most one of the first two is set. */
struct receiver {
    struct slice url, url_secret;
    bool allows_private_http;
};

enum webhook_format {
    WEBHOOK_JSON,
    WEBHOOK_SLACK,
};

struct webhook_settings {
    struct receiver receiver;
    struct slice secret; /* optional for Slack */
    enum webhook_format format;
    unsigned topics; /* a bit, 1 << topic, for each */
    bool shows_values;
};

enum syslog_transport {
    SYSLOG_NONE,
    SYSLOG_LOCAL,
    SYSLOG_UDP,
    SYSLOG_TCP,
    SYSLOG_TLS,
};

struct syslog_settings {
    enum syslog_transport transport;
    struct origin origin; /* its scheme means nothing */
    struct slice address; /* in one spelling */
    unsigned facility;    /* its number */
    unsigned kinds;       /* as in an event_filter */
};

struct otlp_settings {
    struct receiver receiver;
    struct header_list header_secrets; /* each value names a vault entry */
    unsigned kinds;
};

struct notify_settings {
    const struct webhook_settings *webhooks;
    size_t webhook_count;
    struct syslog_settings syslog;
    struct otlp_settings otlp;
    struct slice console_url; /* without a final slash; empty to go by `admin` */
};

extern const struct type notify_settings_type; /* for policy/load/schema.h */

bool notify_settings_are_set(const struct notify_settings *settings);
struct slice_list notify_secret_names(const struct notify_settings *settings, struct arena *arena);

static inline bool receiver_is_set(const struct receiver *receiver)
{
    return receiver->url.size || receiver->url_secret.size;
}

/* Reads its URL, from the settings or the vault. The target may point into `url`. */
MUST_USE bool receiver_parse_url(const struct receiver *receiver, struct slice url,
                                 struct arena *arena, struct origin *origin, struct slice *target,
                                 struct error *error);

/* NULL if it may be reached at that address, or else why not. */
const char *receiver_check_address(const struct receiver *receiver, enum scheme scheme,
                                   const struct address *address);
