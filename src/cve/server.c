#include "cve/server.h"

#include <arpa/inet.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "report/error.h"
#include "sandbox/descriptor.h"

enum { REQUEST_BYTES = 16 * 1024, PATIENCE_SECONDS = 5, THREADS = 32, RETRY_MS = 100 };

int server_listen(uint16_t *port, WeirError **error)
{
    AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;

    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, &address, size) || listen(listener, SOMAXCONN) ||
        getsockname(listener, &address, &size)) {
        error_set(error, WEIR_STEP_SET_UP, NULL, errno,
                  "cannot listen on port %u (choose another with --port)", *port);
        return -1;
    }
    *port = ntohs(address.sin_port);
    return steal_fd(&listener);
}

static bool matches(const char *request, const char *pattern)
{
    return g_regex_match_simple(pattern, request, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* NULL if the request is for the page. */
static const char *find_fault(const char *request)
{
    if (!matches(request, "^(GET|HEAD) "))
        return "405 Method Not Allowed";
    /* A site can point its own name at 127.0.0.1, and would then be let read the page. */
    if (matches(request, "\nHost:(?![ \t]*(localhost|127\\.0\\.0\\.1|\\[::1\\])(:\\d+)?\\s*\n)"))
        return "403 Forbidden";
    return matches(request, "^\\w+ /(index\\.html)?[? ]") ? NULL : "404 Not Found";
}

static void send_all(int client, const char *data, size_t size)
{
    for (ssize_t sent; size && (sent = send(client, data, size, MSG_NOSIGNAL)) > 0; size -= sent)
        data += sent;
}

static void answer(void *item, void *data)
{
    const GString *page = data;
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    AUTO_CLOSE int client = GPOINTER_TO_INT(item);
    char request[REQUEST_BYTES] = "";

    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    for (size_t length = 0; !strstr(request, "\r\n\r\n") && !strstr(request, "\n\n");) {
        ssize_t got = recv(client, request + length, sizeof request - 1 - length, 0);
        if (got <= 0)
            return;
        length += got;
    }

    const char *fault = find_fault(request);
    size_t size = fault ? strlen(fault) : page->len;
    g_autofree char *head = g_strdup_printf(
        "HTTP/1.1 %s\r\nContent-Type: text/%s; charset=utf-8\r\nContent-Length: %zu\r\n"
        "X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n",
        fault ? fault : "200 OK", fault ? "plain" : "html", size);
    send_all(client, head, strlen(head));
    if (!g_str_has_prefix(request, "HEAD "))
        send_all(client, fault ? fault : page->str, size);
}

void server_serve(int listener, const GString *page)
{
    GThreadPool *threads = g_thread_pool_new(answer, (void *)page, THREADS, false, NULL);

    for (;;) {
        poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, -1);
        int client = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (client >= 0)
            g_thread_pool_push(threads, GINT_TO_POINTER(client), NULL);
        else if (errno != EAGAIN)
            g_usleep(RETRY_MS * G_TIME_SPAN_MILLISECOND);
    }
}
