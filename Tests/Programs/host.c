/* A host that treats the module roughly. Its argument names a scenario, and it exits with 0 if that holds.
 * The token has a key labelled "key". */
#include <dirent.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "client.h"

static CK_BYTE digest[32] = {1};
static atomic_bool is_stopping;

static void sign_with_key(CK_SESSION_HANDLE session) {
    CK_BYTE signature[64];
    OK(sign(session, find(session, CKO_PRIVATE_KEY, "key"), digest, signature));
    OK(p11->C_VerifyInit(session, &(CK_MECHANISM){CKM_ECDSA, NULL, 0}, find(session, CKO_PUBLIC_KEY, "key")));
    OK(p11->C_Verify(session, digest, sizeof digest, signature, sizeof signature));
}

static void *keep_signing(void *unused) {
    CK_SESSION_HANDLE session = open_session();
    while (!is_stopping) sign_with_key(session);
    return unused;
}

static void reap(pid_t child) {
    int status;
    EXPECT(child, waitpid(child, &status, 0));
    EXPECT(0, status);
}

/* Children of a busy parent start afresh, even with no environment, and their finalising leaves the parent alone. */
static void forks(void) {
    CK_SESSION_HANDLE session = start();
    char *pin = strdup(getenv("PIN"));
    pthread_t threads[2];
    for (size_t index = 0; index < COUNT(threads); index++) OK(pthread_create(&threads[index], NULL, keep_signing, NULL));
    for (int round = 0; round < 8; round++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(30);
            unsetenv("ENCLAVE_PKCS11_HOME");
            EXPECT(CKR_CRYPTOKI_NOT_INITIALIZED, p11->C_GetSessionInfo(session, &(CK_SESSION_INFO){0}));
            initialize();
            CK_SESSION_HANDLE own = open_session();
            OK(log_in(own, pin));
            sign_with_key(own);
            OK(p11->C_Finalize(NULL));
            _exit(0);
        }
        reap(child);
        EXPECT(CKR_CRYPTOKI_ALREADY_INITIALIZED, p11->C_Initialize(NULL));
        sign_with_key(session);
    }
    is_stopping = true;
    for (size_t index = 0; index < COUNT(threads); index++) OK(pthread_join(threads[index], NULL));
}

static CK_SESSION_HANDLE late_session;
static CK_OBJECT_HANDLE late_key;

static void finalize_late(void) {
    CK_BYTE signature[64];
    CK_RV result = sign(late_session, late_key, digest, signature);
    EXPECT(1, result == CKR_OK || result == CKR_DEVICE_ERROR);
    OK(p11->C_Finalize(NULL));
    puts("finalised");
}

/* The handler is registered before libcrypto's own, so it runs after libcrypto has shut down. */
static void exit_handler(void) {
    atexit(finalize_late);
    sign_with_key(late_session = start());
    late_key = find(late_session, CKO_PRIVATE_KEY, "key");
}

static long open_descriptors(void) {
    long count = 0;
    DIR *folder = opendir("/dev/fd");
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static void reload(void) {
    long descriptors = 0;
    for (int round = 0; round < 20; round++) {
        sign_with_key(start());
        OK(p11->C_Finalize(NULL));
        dlclose(library);
        if (round == 0) descriptors = open_descriptors();
        EXPECT(descriptors, open_descriptors());
        load();
    }
}

static void change_keys(int number) {
    char label[16];
    snprintf(label, sizeof label, "process-%d", number);
    CK_SESSION_HANDLE session = start();
    for (int round = 0; round < 5; round++) {
        CK_OBJECT_HANDLE pair[2];
        generate(session, label, pair);
        sign_with_key(session);
        for (int half = 0; half < 2 && round < 4; half++) OK(p11->C_DestroyObject(session, pair[half]));
    }
    _exit(0); /* with no C_Finalize, as libp11 and Java do */
}

static void processes(void) {
    pid_t children[8];
    for (int index = 0; index < 8; index++)
        if ((children[index] = fork()) == 0) change_keys(index);
    for (int index = 0; index < 8; index++) reap(children[index]);
}

/* 64 processes log in at once. Prints how many were let in, told "incorrect", and told "locked". */
static void logins(void) {
    int gate[2], counts[3] = {0}, status;
    OK(pipe(gate));
    for (int index = 0; index < 64; index++) {
        if (fork() != 0) continue;
        initialize();
        CK_SESSION_HANDLE session = open_session();
        close(gate[1]);
        OK(read(gate[0], &status, 1));
        CK_RV result = log_in(session, getenv("PIN"));
        _exit(result == CKR_OK ? 10 : result == CKR_PIN_INCORRECT ? 11 : result == CKR_PIN_LOCKED ? 12 : 1);
    }
    close(gate[1]);
    while (wait(&status) > 0) {
        EXPECT(1, WEXITSTATUS(status) >= 10);
        counts[WEXITSTATUS(status) - 10]++;
    }
    printf("%d %d %d\n", counts[0], counts[1], counts[2]);
}

/* Signs as often as SIGNATURES says, within a cap on the heap that a leak of one allocation each would break. */
static void signatures(void) {
    CK_BYTE signature[64];
    CK_SESSION_HANDLE session = start();
    CK_OBJECT_HANDLE key = find(session, CKO_PRIVATE_KEY, "key");
    OK(sign(session, key, digest, signature));
    OK(setrlimit(RLIMIT_DATA, &(struct rlimit){16 << 20, 16 << 20}));
    access("/first signature made", F_OK); /* a mark in a trace */
    for (long left = atol(getenv("SIGNATURES")); left > 1; left--) OK(sign(session, key, digest, signature));
    access("/last signature made", F_OK);
}

/* Stops while logged in and again after the logout, for its memory to be searched. The PIN comes on standard input. */
static void memory(void) {
    static volatile char pin[64];
    EXPECT(1, read(0, (char *)pin, sizeof pin - 1) > 0);
    initialize();
    CK_SESSION_HANDLE session = open_session();
    EXPECT(CKR_PIN_INCORRECT, p11->C_Login(session, CKU_USER, (CK_UTF8CHAR *)pin, strlen((char *)pin) + 1));
    OK(log_in(session, (char *)pin));
    for (size_t index = 0; index < sizeof pin; index++) pin[index] = 0;
    CK_OBJECT_HANDLE pair[2], derived;
    CK_BYTE point[67];
    generate(session, "made here", pair);
    OK(p11->C_GetAttributeValue(session, pair[0], &(CK_ATTRIBUTE)VALUE(CKA_EC_POINT, point), 1));
    CK_ECDH1_DERIVE_PARAMS peer = {CKD_NULL, 0, NULL, sizeof point, point};
    CK_OBJECT_HANDLE key = find(session, CKO_PRIVATE_KEY, "key");
    OK(p11->C_DeriveKey(session, &(CK_MECHANISM)VALUE(CKM_ECDH1_DERIVE, peer), key, NULL, 0, &derived));
    sign_with_key(session);
    raise(SIGSTOP);
    OK(p11->C_Logout(session));
    raise(SIGSTOP);
}

static void on_child(int number) { _exit(100 + number); }

/* A prompt sends the host no SIGCHLD, and its answer survives a host that ignores that signal. */
static void helpers(void) {
    CK_SESSION_HANDLE session = start();
    EXPECT(99, dup2(1, 99)); /* with no close-on-exec: the helper must not get it */
    signal(SIGCHLD, on_child);
    sign_with_key(session);
    signal(SIGCHLD, SIG_IGN);
    sign_with_key(session);
}

/* Every limit is refused within a cap on memory that is far below what the input claims. */
static void limits(void) {
    CK_SESSION_HANDLE session = start();
    OK(setrlimit(RLIMIT_DATA, &(struct rlimit){96 << 20, 96 << 20}));
    static CK_BYTE room[2048];
    CK_ULONG length = sizeof room;
    CK_OBJECT_HANDLE object;
    CK_OBJECT_CLASS data = CKO_DATA, secret = CKO_SECRET_KEY;
    CK_KEY_TYPE aes = CKK_AES;
    CK_ATTRIBUTE label[] = {VALUE(CKA_CLASS, data), {CKA_LABEL, room, 1025}};
    CK_ATTRIBUTE value[] = {VALUE(CKA_CLASS, data), {CKA_VALUE, room, (1 << 20) + 1}};
    EXPECT(CKR_ATTRIBUTE_VALUE_INVALID, p11->C_CreateObject(session, label, 2, &object));
    EXPECT(CKR_ATTRIBUTE_VALUE_INVALID, p11->C_CreateObject(session, value, 2, &object));
    EXPECT(CKR_ARGUMENTS_BAD, p11->C_CreateObject(session, value, 257, &object));
    EXPECT(CKR_PIN_LEN_RANGE, p11->C_SetPIN(session, room, 6, room, 256));
    EXPECT(CKR_PIN_LEN_RANGE, p11->C_SetPIN(session, room, 6, room, 1UL << 30));
    EXPECT(CKR_PIN_LEN_RANGE, p11->C_SetPIN(session, room, 6, room, 3));

    CK_ATTRIBUTE key[] = {VALUE(CKA_CLASS, secret), VALUE(CKA_KEY_TYPE, aes), {CKA_VALUE, room, 32}};
    CK_GCM_PARAMS gcm = {room, 12, 96, NULL, 0, 128};
    OK(p11->C_CreateObject(session, key, 3, &object));
    OK(p11->C_DecryptInit(session, &(CK_MECHANISM)VALUE(CKM_AES_GCM, gcm), object));
    EXPECT(CKR_ENCRYPTED_DATA_LEN_RANGE, p11->C_DecryptUpdate(session, room, (256 << 20) + 17, room, &length));
    /* Within the limit but beyond the cap: an error, not a crash. */
    OK(p11->C_DecryptInit(session, &(CK_MECHANISM)VALUE(CKM_AES_GCM, gcm), object));
    EXPECT(CKR_HOST_MEMORY, p11->C_DecryptUpdate(session, room, 200 << 20, room, &length));

    for (int count = 1; count < 65536; count++) OK(p11->C_OpenSession(0, CKF_SERIAL_SESSION, NULL, NULL, &object));
    EXPECT(CKR_SESSION_COUNT, p11->C_OpenSession(0, CKF_SERIAL_SESSION, NULL, NULL, &object));
}

int main(int count, char **arguments) {
    static const struct { const char *name; void (*run)(void); } scenarios[] = {
        {"forks", forks},   {"exit", exit_handler},     {"reload", reload}, {"processes", processes}, {"logins", logins},
        {"memory", memory}, {"signatures", signatures}, {"limits", limits}, {"helpers", helpers}};
    load();
    for (size_t index = 0; count == 2 && index < COUNT(scenarios); index++)
        if (strcmp(arguments[1], scenarios[index].name) == 0) return scenarios[index].run(), 0;
    return 2;
}
