import Cryptoki

// Functions of 2.40 that the module does not offer. They are exported for programs that link by name.

@_cdecl("C_WaitForSlotEvent")
public func waitForSlotEvent(_: CK_FLAGS, _: NumberPointer, _: UnsafeMutableRawPointer?) -> CK_RV {
    Entry.unsupported("C_WaitForSlotEvent")
}

@_cdecl("C_GetOperationState")
public func getOperationState(_: CK_SESSION_HANDLE, _: BytePointer, _: NumberPointer) -> CK_RV {
    Entry.unsupported("C_GetOperationState")
}

@_cdecl("C_SetOperationState")
public func setOperationState(
    _: CK_SESSION_HANDLE, _: BytePointer, _: CK_ULONG, _: CK_OBJECT_HANDLE, _: CK_OBJECT_HANDLE
) -> CK_RV {
    Entry.unsupported("C_SetOperationState")
}

@_cdecl("C_SignRecoverInit")
public func signRecoverInit(_: CK_SESSION_HANDLE, _: MechanismPointer, _: CK_OBJECT_HANDLE) -> CK_RV {
    Entry.unsupported("C_SignRecoverInit")
}

@_cdecl("C_SignRecover")
public func signRecover(_: CK_SESSION_HANDLE, _: BytePointer, _: CK_ULONG, _: BytePointer, _: NumberPointer) -> CK_RV {
    Entry.unsupported("C_SignRecover")
}

@_cdecl("C_VerifyRecoverInit")
public func verifyRecoverInit(_: CK_SESSION_HANDLE, _: MechanismPointer, _: CK_OBJECT_HANDLE) -> CK_RV {
    Entry.unsupported("C_VerifyRecoverInit")
}

@_cdecl("C_VerifyRecover")
public func verifyRecover(_: CK_SESSION_HANDLE, _: BytePointer, _: CK_ULONG, _: BytePointer, _: NumberPointer) -> CK_RV
{
    Entry.unsupported("C_VerifyRecover")
}

@_cdecl("C_DigestEncryptUpdate")
public func digestEncryptUpdate(_: CK_SESSION_HANDLE, _: BytePointer, _: CK_ULONG, _: BytePointer, _: NumberPointer)
    -> CK_RV
{
    Entry.unsupported("C_DigestEncryptUpdate")
}

@_cdecl("C_DecryptDigestUpdate")
public func decryptDigestUpdate(_: CK_SESSION_HANDLE, _: BytePointer, _: CK_ULONG, _: BytePointer, _: NumberPointer)
    -> CK_RV
{
    Entry.unsupported("C_DecryptDigestUpdate")
}

@_cdecl("C_SignEncryptUpdate")
public func signEncryptUpdate(_: CK_SESSION_HANDLE, _: BytePointer, _: CK_ULONG, _: BytePointer, _: NumberPointer)
    -> CK_RV
{
    Entry.unsupported("C_SignEncryptUpdate")
}

@_cdecl("C_DecryptVerifyUpdate")
public func decryptVerifyUpdate(_: CK_SESSION_HANDLE, _: BytePointer, _: CK_ULONG, _: BytePointer, _: NumberPointer)
    -> CK_RV
{
    Entry.unsupported("C_DecryptVerifyUpdate")
}

@_cdecl("C_GetFunctionStatus")
public func getFunctionStatus(_: CK_SESSION_HANDLE) -> CK_RV {
    Entry.unsupported("C_GetFunctionStatus", code: CKR_FUNCTION_NOT_PARALLEL)
}

@_cdecl("C_CancelFunction")
public func cancelFunction(_: CK_SESSION_HANDLE) -> CK_RV {
    Entry.unsupported("C_CancelFunction", code: CKR_FUNCTION_NOT_PARALLEL)
}
