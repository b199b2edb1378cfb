/* A host that meddles with the module's way to the TPM. Its argument names a scenario, and it exits with 0 if that holds.
 * The token has a key labelled "key". */
#include "client.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>

enum { DESCRIPTORS = 64 };
static CK_BYTE digest[32] = {1}, signature[64];
static CK_SESSION_HANDLE session;
static CK_OBJECT_HANDLE key;

static CK_RV sign_once(void) { return sign(session, key, digest, signature); }

static bool is_of_type(int descriptor, mode_t type) {
    struct stat status;
    return fstat(descriptor, &status) == 0 && (status.st_mode & S_IFMT) == type;
}

/* Puts a new opening of the file in the place of each descriptor of that type, and gives those as a mask. */
static unsigned long replace(mode_t type, const char *path) {
    unsigned long taken = 0;
    for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++) {
        if (!is_of_type(descriptor, type)) continue;
        int own = open(path, O_RDWR | O_CREAT, 0600);
        EXPECT(descriptor, dup2(own, descriptor));
        close(own);
        taken |= 1UL << descriptor;
    }
    EXPECT(1, taken != 0);
    return taken;
}

static void expect_open(unsigned long taken, mode_t type) {
    for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++)
        if (taken >> descriptor & 1) EXPECT(1, is_of_type(descriptor, type));
}

static void takes_the_sockets(void) {
    struct stat own;
    unsigned long taken = replace(S_IFSOCK, "own");
    EXPECT(CKR_DEVICE_ERROR, sign_once());
    OK(p11->C_Finalize(NULL));
    expect_open(taken, S_IFREG);
    OK(stat("own", &own));
    EXPECT(0, own.st_size);
}

/* The same device under the same number. An answer waits in it, which any use by the module would spoil. */
static void opens_the_same_device(void) {
    static const CK_BYTE get_random[] = {0x80, 0x01, 0, 0, 0, 12, 0, 0, 0x01, 0x7B, 0, 8};
    CK_BYTE answer[64];
    int own = __builtin_ctzl(replace(S_IFCHR, "/dev/tpmrm0"));
    EXPECT(sizeof get_random, write(own, get_random, sizeof get_random));
    OK(sign_once());
    OK(p11->C_Finalize(NULL));
    EXPECT(20, read(own, answer, sizeof answer));
}

static void ignore(int number) { (void)number; }

/* A timer's signal with no SA_RESTART, at a rate that an emulated processor can bear. */
static void ticks(void) {
    OK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL));
    OK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL));
    for (int round = 0; round < 20; round++) OK(sign_once());
}

/* Prints the result of a signature now, and again for each line of input. */
static void on_demand(void) {
    char line[8];
    setbuf(stdout, NULL);
    do printf("%lx\n", sign_once());
    while (fgets(line, sizeof line, stdin));
}

int main(int count, char **arguments) {
    static const struct { const char *name; void (*run)(void); } scenarios[] = {
        {"takes-the-sockets", takes_the_sockets}, {"opens-the-same-device", opens_the_same_device},
        {"ticks", ticks},                         {"on-demand", on_demand}};
    load();
    session = start();
    key = find(session, CKO_PRIVATE_KEY, "key");
    OK(sign_once());
    for (size_t index = 0; count == 2 && index < COUNT(scenarios); index++)
        if (strcmp(arguments[1], scenarios[index].name) == 0) return scenarios[index].run(), 0;
    return 2;
}
