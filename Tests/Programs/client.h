/* A minimal PKCS#11 client, for the test programs and the benchmark. It takes MODULE and PIN from the environment,
 * uses the first slot, and exits on the first unexpected result. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "../../include/enclave-pkcs11.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define VALUE(type, variable) {type, &(variable), sizeof(variable)}
#define TEXT(type, string) {type, (void *)(string), strlen(string)}
#define EXPECT(wanted, call) expect(wanted, call, #call)
#define OK(call) EXPECT(CKR_OK, call)

static CK_FUNCTION_LIST *p11;
static void *library;
static CK_BBOOL yes = CK_TRUE;

static inline void expect(unsigned long wanted, unsigned long result, const char *call) {
    if (result == wanted) return;
    fprintf(stderr, "%s gave 0x%lx, not 0x%lx\n", call, result, wanted);
    _exit(1);
}

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Linux only. */
static inline long resident_kib(void) {
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(1, file && fscanf(file, "%*d %ld", &pages) == 1);
    fclose(file);
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

static inline void load(void) {
    library = dlopen(getenv("MODULE"), RTLD_NOW | (getenv("DEEPBIND") ? RTLD_DEEPBIND : 0));
    EXPECT(1, library != NULL);
    OK(((CK_C_GetFunctionList)dlsym(library, "C_GetFunctionList"))(&p11));
}

static inline void initialize(void) { OK(p11->C_Initialize(&(CK_C_INITIALIZE_ARGS){.flags = CKF_OS_LOCKING_OK})); }

static inline CK_SESSION_HANDLE open_session(void) {
    CK_SLOT_ID slots[16];
    CK_ULONG count = COUNT(slots);
    CK_SESSION_HANDLE session;
    OK(p11->C_GetSlotList(CK_TRUE, slots, &count));
    OK(p11->C_OpenSession(slots[0], CKF_SERIAL_SESSION | CKF_RW_SESSION, NULL, NULL, &session));
    return session;
}

static inline CK_RV log_in(CK_SESSION_HANDLE session, const char *pin) {
    return p11->C_Login(session, CKU_USER, (CK_UTF8CHAR *)pin, strlen(pin));
}

static inline CK_SESSION_HANDLE start(void) {
    initialize();
    CK_SESSION_HANDLE session = open_session();
    OK(log_in(session, getenv("PIN")));
    return session;
}

static inline CK_OBJECT_HANDLE find(CK_SESSION_HANDLE session, CK_OBJECT_CLASS class, const char *label) {
    CK_ATTRIBUTE wanted[] = {VALUE(CKA_CLASS, class), TEXT(CKA_LABEL, label)};
    CK_OBJECT_HANDLE object;
    CK_ULONG found;
    OK(p11->C_FindObjectsInit(session, wanted, COUNT(wanted)));
    OK(p11->C_FindObjects(session, &object, 1, &found));
    OK(p11->C_FindObjectsFinal(session));
    EXPECT(1, found);
    return object;
}

static inline void generate(CK_SESSION_HANDLE session, const char *label, CK_OBJECT_HANDLE pair[2]) {
    CK_BYTE p256[] = {0x06, 0x08, 0x2A, 0x86, 0x48, 0xCE, 0x3D, 0x03, 0x01, 0x07};
    CK_ATTRIBUTE public[] = {VALUE(CKA_TOKEN, yes), TEXT(CKA_LABEL, label), VALUE(CKA_EC_PARAMS, p256)};
    CK_ATTRIBUTE private[] = {
        VALUE(CKA_TOKEN, yes), TEXT(CKA_LABEL, label), VALUE(CKA_SIGN, yes), VALUE(CKA_DERIVE, yes),
        VALUE(CKA_SENSITIVE, yes), VALUE(CKA_PRIVATE, yes)};
    CK_MECHANISM mechanism = {CKM_EC_KEY_PAIR_GEN, NULL, 0};
    OK(p11->C_GenerateKeyPair(session, &mechanism, public, COUNT(public), private, COUNT(private), pair, pair + 1));
}

static inline CK_RV sign(CK_SESSION_HANDLE session, CK_OBJECT_HANDLE key, CK_BYTE digest[32], CK_BYTE signature[64]) {
    CK_ULONG length = 64;
    CK_RV result = p11->C_SignInit(session, &(CK_MECHANISM){CKM_ECDSA, NULL, 0}, key);
    return result ? result : p11->C_Sign(session, digest, 32, signature, &length);
}
