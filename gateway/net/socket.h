/* The system calls on sockets. All sockets are non-blocking and close on exec. */
#pragma once

#include "policy/base/address.h"
#include "policy/base/error.h"

/* Where redirected traffic came from, and where it was going. */
struct arrival {
    unsigned interface_index;
    struct endpoint source;
    struct endpoint destination; /* of a datagram: ours, after the redirect */
};

/* Each worker gets one of its own, and the kernel deals traffic out.
 * Returns -1 with errno set. */
int socket_listen(const struct endpoint *endpoint, int type);
int socket_listen_alone(const struct endpoint *endpoint); /* TCP, on a port that nobody shares */
struct endpoint socket_own_endpoint(int socket);
bool socket_port_is_free(uint16_t port); /* false with errno set */
bool socket_is_datagram(int socket);

/* Returns -1 with errno set. `interface_index` is 0 if the connection was not redirected. */
int socket_accept(int listener, struct arrival *arrival);

int socket_connect(const struct endpoint *endpoint); /* under way, or -1 with errno set */
int socket_pending_error(int socket);
void socket_reset_on_close(int socket);

/* False if nothing is waiting. A datagram that does not fit comes back empty. */
MUST_USE bool socket_receive_datagram(int socket, char *bytes, size_t *size,
                                      struct arrival *arrival);
void socket_answer_datagram(int socket, const struct arrival *arrival, struct slice bytes);

/* For datagrams to one place. Both return -1 with errno set. */
int socket_connect_datagrams(const struct endpoint *endpoint);
int socket_connect_local_datagrams(const char *path);
MUST_USE bool socket_send_datagram(int socket, struct slice bytes); /* false with errno set */

/* Becomes readable when an interface or an address changes. Returns -1 with errno set. */
int socket_watch_interfaces(void);
void socket_discard_datagrams(int socket);
