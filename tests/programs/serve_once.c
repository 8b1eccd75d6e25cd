/* Prints its port and then that of its one client, to which it writes before and after opening a
 * file. For a 32-bit program, the C library makes these calls through socketcall. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int count, char **words)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);

    if (count != 2 || bind(listener, (struct sockaddr *)&address, length) || listen(listener, 1) ||
        getsockname(listener, (struct sockaddr *)&address, &length))
        return 1;
    dprintf(1, "%d\n", ntohs(address.sin_port));

    int client = accept(listener, (struct sockaddr *)&address, &length);
    dprintf(1, "%d\n", ntohs(address.sin_port));
    if (write(client, "before", 6) != 6 || open(words[1], O_RDONLY) < 0)
        return 2;
    return send(client, "after", 5, MSG_NOSIGNAL) < 0 ? 0 : 3;
}
