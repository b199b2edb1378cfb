/* Signs through the agent in SSH_AUTH_SOCK, with its first key, for argv[1] seconds. Prints signatures per second. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { LIST = 11, LISTED = 12, SIGN = 13, SIGNED = 14, DATA_BYTES = 160 };

static int agent;
static unsigned char answer[4096];

static void require(int condition, const char *what) {
    if (condition) return;
    fprintf(stderr, "could not %s\n", what);
    exit(1);
}

static uint32_t number_at(const unsigned char *place) {
    uint32_t number;
    memcpy(&number, place, 4);
    return ntohl(number);
}

static void put_number(unsigned char *place, uint32_t number) { memcpy(place, &(uint32_t){htonl(number)}, 4); }

static void ask(const unsigned char *message, int expected) {
    size_t length = 4 + number_at(message);
    require(write(agent, message, length) == (ssize_t)length, "send");
    require(recv(agent, answer, 4, MSG_WAITALL) == 4, "receive");
    length = number_at(answer);
    require(length <= sizeof answer && recv(agent, answer, length, MSG_WAITALL) == (ssize_t)length, "receive");
    require(answer[0] == expected, "get an answer");
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int count, char **arguments) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    require(count == 2 && getenv("SSH_AUTH_SOCK"), "read the arguments");
    strncpy(address.sun_path, getenv("SSH_AUTH_SOCK"), sizeof address.sun_path - 1);
    agent = socket(AF_UNIX, SOCK_STREAM, 0);
    require(connect(agent, (struct sockaddr *)&address, sizeof address) == 0, "connect");
    ask((unsigned char[]){0, 0, 0, 1, LIST}, LISTED);

    unsigned char request[1024] = {[4] = SIGN};
    uint32_t key_field = 4 + number_at(answer + 5);
    require(number_at(answer + 1) > 0 && key_field < 512, "find a key");
    memcpy(request + 5, answer + 5, key_field);
    put_number(request + 5 + key_field, DATA_BYTES);
    put_number(request, 1 + key_field + 4 + DATA_BYTES + 4);
    ask(request, SIGNED);

    double start = now();
    long done = 0;
    do {
        ask(request, SIGNED);
        done++;
    } while (now() - start < atof(arguments[1]));
    printf("%f\n", (double)done / (now() - start));
}
