/* One cold start, from before dlopen: `cold public` to a public key, `cold sign` through a login to a signature.
 * Prints milliseconds and resident KiB. It does not link libcrypto, whose loading is part of the cost. */
#include "../Tests/Programs/client.h"

int main(int count, char **arguments) {
    EXPECT(2, count);
    CK_BYTE digest[32] = {1}, result[67];
    double begin = now();
    load();
    if (strcmp(arguments[1], "sign") == 0) {
        CK_SESSION_HANDLE session = start();
        OK(sign(session, find(session, CKO_PRIVATE_KEY, "key-0"), digest, result));
    } else {
        initialize();
        CK_SESSION_HANDLE session = open_session();
        CK_ATTRIBUTE point = VALUE(CKA_EC_POINT, result);
        OK(p11->C_GetAttributeValue(session, find(session, CKO_PUBLIC_KEY, "key-0"), &point, 1));
    }
    printf("%f %ld\n", (now() - begin) * 1e3, resident_kib());
    OK(p11->C_Finalize(NULL));
    return 0;
}
