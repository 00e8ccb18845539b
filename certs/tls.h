/* TLS 1.2 and 1.3 for both legs, with our own groups and ciphers whatever the system file says.
 * A worker keeps one context a role. */
#pragma once

#include <openssl/ssl.h>

#include "policy/base/error.h"
#include "policy/base/slice.h"

/* Towards agents. It has no certificate: the caller sets a ClientHello callback for that. */
SSL_CTX *tls_server_context_create(struct error *error);

/* Towards the console's users. `pem` has a certificate, any above it, and its key. */
SSL_CTX *tls_server_context_with_identity(struct slice pem, struct error *error);

/* In a ClientHello callback: the server name as sent, empty if there is none. False if the
 * extension is malformed. */
MUST_USE bool tls_hello_server_name(SSL *tls, struct slice *name);

/* In a ClientHello callback: lets only a session that was made for the same scope resume. */
MUST_USE bool tls_bind_session(SSL *tls, struct slice scope);

/* Towards origins. Trusts the system's roots and the certificates in `extra_roots_pem`. */
SSL_CTX *tls_client_context_create(struct slice extra_roots_pem, struct error *error);

/* A connection that succeeds only with a certificate for `host`, a canonical name or address. */
SSL *tls_client_create(SSL_CTX *context, struct slice host);

/* After a failed handshake: why the origin's certificate was rejected, or NULL if it was not. */
const char *tls_certificate_fault(const SSL *tls);

/* False unless `pem` holds at least one certificate and no broken one. */
MUST_USE bool tls_check_roots(struct slice pem, struct error *error);
