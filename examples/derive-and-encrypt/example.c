/* Alice encrypts a message for Bob by ECDH, HKDF and AES-GCM. No secret leaves the module. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <enclave-pkcs11.h>

#define CHECK(call) check(call, #call)
#define WITH(type, variable) {type, &(variable), sizeof(variable)}

static CK_FUNCTION_LIST *p11;
static CK_SESSION_HANDLE session;

static void check(CK_RV result, const char *call) {
    if (result == CKR_OK) return;
    fprintf(stderr, "%s returned 0x%lx\n", call, result);
    exit(1);
}

static CK_OBJECT_HANDLE find(CK_OBJECT_CLASS class, char *label) {
    CK_ATTRIBUTE wanted[] = {WITH(CKA_CLASS, class), {CKA_LABEL, label, strlen(label)}};
    CK_OBJECT_HANDLE object = CK_INVALID_HANDLE;
    CK_ULONG found;
    CHECK(p11->C_FindObjectsInit(session, wanted, 2));
    CHECK(p11->C_FindObjects(session, &object, 1, &found));
    CHECK(p11->C_FindObjectsFinal(session));
    return object;
}

/* Each side gets the same AES key from its own private key and the other's public one. */
static CK_OBJECT_HANDLE shared_key(char *own, char *other) {
    CK_BYTE point[67], purpose[] = "example messages";
    CHECK(p11->C_GetAttributeValue(session, find(CKO_PUBLIC_KEY, other), &(CK_ATTRIBUTE)WITH(CKA_EC_POINT, point), 1));

    CK_BBOOL yes = CK_TRUE;
    CK_OBJECT_HANDLE agreed, key;
    CK_ECDH1_DERIVE_PARAMS ecdh = {CKD_NULL, 0, NULL, sizeof point, point};
    CK_ATTRIBUTE hidden[] = {WITH(CKA_SENSITIVE, yes), WITH(CKA_DERIVE, yes)};
    CK_MECHANISM agree = WITH(CKM_ECDH1_DERIVE, ecdh);
    CHECK(p11->C_DeriveKey(session, &agree, find(CKO_PRIVATE_KEY, own), hidden, 2, &agreed));

    CK_KEY_TYPE aes = CKK_AES;
    CK_ULONG length = 32;
    ENCLAVE_HKDF_PARAMS hkdf = {CK_TRUE, CK_TRUE, CKM_SHA256, CKF_HKDF_SALT_NULL, NULL, 0, 0, purpose, sizeof purpose};
    CK_ATTRIBUTE cipher[] = {WITH(CKA_SENSITIVE, yes), WITH(CKA_KEY_TYPE, aes), WITH(CKA_VALUE_LEN, length)};
    CHECK(p11->C_DeriveKey(session, &(CK_MECHANISM)WITH(CKM_HKDF_DERIVE, hkdf), agreed, cipher, 3, &key));
    CHECK(p11->C_DestroyObject(session, agreed));
    return key;
}

int main(int count, char **arguments) {
    void *module = count == 2 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    if (!module) return fputs("usage: example MODULE\n", stderr), 2;
    CHECK(((CK_C_GetFunctionList)dlsym(module, "C_GetFunctionList"))(&p11));
    CHECK(p11->C_Initialize(NULL));
    CHECK(p11->C_OpenSession(0, CKF_SERIAL_SESSION, NULL, NULL, &session)); /* the first token, which has no PIN */

    CK_BYTE message[] = "Meet at noon", nonce[12], sealed[sizeof message + 16], opened[sizeof message], value[32];
    CK_ULONG sealed_length = sizeof sealed, opened_length = sizeof opened;
    CHECK(p11->C_GenerateRandom(session, nonce, sizeof nonce));
    CK_GCM_PARAMS parameters = {nonce, sizeof nonce, 8 * sizeof nonce, NULL, 0, 128};
    CK_MECHANISM gcm = WITH(CKM_AES_GCM, parameters);

    CK_OBJECT_HANDLE key = shared_key("alice", "bob");
    CHECK(p11->C_EncryptInit(session, &gcm, key));
    CHECK(p11->C_Encrypt(session, message, sizeof message, sealed, &sealed_length));
    CHECK(p11->C_DecryptInit(session, &gcm, shared_key("bob", "alice")));
    CHECK(p11->C_Decrypt(session, sealed, sealed_length, opened, &opened_length));
    printf("Bob reads: %s\n", opened);

    CK_RV result = p11->C_GetAttributeValue(session, key, &(CK_ATTRIBUTE)WITH(CKA_VALUE, value), 1);
    printf("The AES key %s be read\n", result == CKR_ATTRIBUTE_SENSITIVE ? "cannot" : "can");
    CHECK(p11->C_Finalize(NULL));
    return 0;
}
