import Cryptoki

public typealias BytePointer = UnsafeMutablePointer<CK_BYTE>?
public typealias NumberPointer = UnsafeMutablePointer<CK_ULONG>?
public typealias MechanismPointer = UnsafeMutablePointer<CK_MECHANISM>?
public typealias AttributePointer = UnsafeMutablePointer<CK_ATTRIBUTE>?

/// Each table is built by its memberwise initialiser, so the compiler checks every entry's presence and type.
enum FunctionTables {
    nonisolated(unsafe) static let classic = permanent(version2(.v2dot40, getInfo: getInfo))

    nonisolated(unsafe) static let version3dot0 = permanent(
        version3(version2(.v3dot0) { Interface.v3dot0.getInfo($0) }))

    nonisolated(unsafe) static let version3dot2 = permanent(
        ENCLAVE_FUNCTION_LIST_3_2(
            base: version3(version2(.v3dot2) { Interface.v3dot2.getInfo($0) }),
            C_EncapsulateKey: encapsulateKey,
            C_DecapsulateKey: decapsulateKey,
            C_VerifySignatureInit: { _, _, _, _, _ in Entry.unsupported("C_VerifySignatureInit") },
            C_VerifySignature: { _, _, _ in Entry.unsupported("C_VerifySignature") },
            C_VerifySignatureUpdate: { _, _, _ in Entry.unsupported("C_VerifySignatureUpdate") },
            C_VerifySignatureFinal: { _ in Entry.unsupported("C_VerifySignatureFinal") },
            C_GetSessionValidationFlags: { _, _, _ in Entry.unsupported("C_GetSessionValidationFlags") },
            C_AsyncComplete: { _, _, _ in Entry.unsupported("C_AsyncComplete") },
            C_AsyncGetID: { _, _, _ in Entry.unsupported("C_AsyncGetID") },
            C_AsyncJoin: { _, _, _, _, _ in Entry.unsupported("C_AsyncJoin") },
            C_WrapKeyAuthenticated: { _, _, _, _, _, _, _, _ in Entry.unsupported("C_WrapKeyAuthenticated") },
            C_UnwrapKeyAuthenticated: { _, _, _, _, _, _, _, _, _, _ in Entry.unsupported("C_UnwrapKeyAuthenticated") })
    )

    /// Callers keep these pointers for as long as they like.
    static func permanent<Value>(_ value: Value) -> UnsafeMutablePointer<Value> {
        let pointer = UnsafeMutablePointer<Value>.allocate(capacity: 1)
        pointer.initialize(to: value)
        return pointer
    }

    private static func version3(_ base: CK_FUNCTION_LIST) -> ENCLAVE_FUNCTION_LIST_3_0 {
        ENCLAVE_FUNCTION_LIST_3_0(
            base: base,
            C_GetInterfaceList: getInterfaceList,
            C_GetInterface: getInterface,
            C_LoginUser: loginUser,
            C_SessionCancel: sessionCancel,
            C_MessageEncryptInit: { _, _, _ in Entry.unsupported("C_MessageEncryptInit") },
            C_EncryptMessage: { _, _, _, _, _, _, _, _, _ in Entry.unsupported("C_EncryptMessage") },
            C_EncryptMessageBegin: { _, _, _, _, _ in Entry.unsupported("C_EncryptMessageBegin") },
            C_EncryptMessageNext: { _, _, _, _, _, _, _, _ in Entry.unsupported("C_EncryptMessageNext") },
            C_MessageEncryptFinal: { _ in Entry.unsupported("C_MessageEncryptFinal") },
            C_MessageDecryptInit: { _, _, _ in Entry.unsupported("C_MessageDecryptInit") },
            C_DecryptMessage: { _, _, _, _, _, _, _, _, _ in Entry.unsupported("C_DecryptMessage") },
            C_DecryptMessageBegin: { _, _, _, _, _ in Entry.unsupported("C_DecryptMessageBegin") },
            C_DecryptMessageNext: { _, _, _, _, _, _, _, _ in Entry.unsupported("C_DecryptMessageNext") },
            C_MessageDecryptFinal: { _ in Entry.unsupported("C_MessageDecryptFinal") },
            C_MessageSignInit: { _, _, _ in Entry.unsupported("C_MessageSignInit") },
            C_SignMessage: { _, _, _, _, _, _, _ in Entry.unsupported("C_SignMessage") },
            C_SignMessageBegin: { _, _, _ in Entry.unsupported("C_SignMessageBegin") },
            C_SignMessageNext: { _, _, _, _, _, _, _ in Entry.unsupported("C_SignMessageNext") },
            C_MessageSignFinal: { _ in Entry.unsupported("C_MessageSignFinal") },
            C_MessageVerifyInit: { _, _, _ in Entry.unsupported("C_MessageVerifyInit") },
            C_VerifyMessage: { _, _, _, _, _, _, _ in Entry.unsupported("C_VerifyMessage") },
            C_VerifyMessageBegin: { _, _, _ in Entry.unsupported("C_VerifyMessageBegin") },
            C_VerifyMessageNext: { _, _, _, _, _, _, _ in Entry.unsupported("C_VerifyMessageNext") },
            C_MessageVerifyFinal: { _ in Entry.unsupported("C_MessageVerifyFinal") })
    }

    private static func version2(_ interface: Interface, getInfo: @escaping CK_C_GetInfo) -> CK_FUNCTION_LIST {
        CK_FUNCTION_LIST(
            version: interface.version, C_Initialize: initialize, C_Finalize: finalize, C_GetInfo: getInfo,
            C_GetFunctionList: getFunctionList, C_GetSlotList: getSlotList, C_GetSlotInfo: getSlotInfo,
            C_GetTokenInfo: getTokenInfo, C_GetMechanismList: getMechanismList, C_GetMechanismInfo: getMechanismInfo,
            C_InitToken: initToken, C_InitPIN: initPIN, C_SetPIN: setPIN, C_OpenSession: openSession,
            C_CloseSession: closeSession, C_CloseAllSessions: closeAllSessions, C_GetSessionInfo: getSessionInfo,
            C_GetOperationState: getOperationState, C_SetOperationState: setOperationState, C_Login: login,
            C_Logout: logout, C_CreateObject: createObject, C_CopyObject: copyObject, C_DestroyObject: destroyObject,
            C_GetObjectSize: getObjectSize, C_GetAttributeValue: getAttributeValue,
            C_SetAttributeValue: setAttributeValue, C_FindObjectsInit: findObjectsInit, C_FindObjects: findObjects,
            C_FindObjectsFinal: findObjectsFinal, C_EncryptInit: encryptInit, C_Encrypt: encrypt,
            C_EncryptUpdate: encryptUpdate, C_EncryptFinal: encryptFinal, C_DecryptInit: decryptInit,
            C_Decrypt: decrypt, C_DecryptUpdate: decryptUpdate, C_DecryptFinal: decryptFinal, C_DigestInit: digestInit,
            C_Digest: digest, C_DigestUpdate: digestUpdate, C_DigestKey: digestKey, C_DigestFinal: digestFinal,
            C_SignInit: signInit, C_Sign: sign, C_SignUpdate: signUpdate, C_SignFinal: signFinal,
            C_SignRecoverInit: signRecoverInit, C_SignRecover: signRecover, C_VerifyInit: verifyInit, C_Verify: verify,
            C_VerifyUpdate: verifyUpdate, C_VerifyFinal: verifyFinal, C_VerifyRecoverInit: verifyRecoverInit,
            C_VerifyRecover: verifyRecover, C_DigestEncryptUpdate: digestEncryptUpdate,
            C_DecryptDigestUpdate: decryptDigestUpdate, C_SignEncryptUpdate: signEncryptUpdate,
            C_DecryptVerifyUpdate: decryptVerifyUpdate, C_GenerateKey: generateKey, C_GenerateKeyPair: generateKeyPair,
            C_WrapKey: wrapKey, C_UnwrapKey: unwrapKey, C_DeriveKey: deriveKey, C_SeedRandom: seedRandom,
            C_GenerateRandom: generateRandom, C_GetFunctionStatus: getFunctionStatus, C_CancelFunction: cancelFunction,
            C_WaitForSlotEvent: waitForSlotEvent)
    }
}
