#if os(Linux)
import CTSS2
import Primitives

/// A response code from the TPM or from tpm2-tss.
struct TPMFailure: Error {
    /// TPM 2.0 Library, part 2, TPM_RC; without the number of the parameter or session at fault.
    enum Code: UInt32 {
        case handle = 0x08B
        case authFail = 0x08E
        case policyFail = 0x09D
        case integrity = 0x09F
        case badAuth = 0x0A2
        case notStarted = 0x100
        case objectMemory = 0x902
        case sessionMemory = 0x903
        case sessionHandles = 0x905
        case lockout = 0x921
    }

    let response: TSS2_RC

    var code: Code? {
        // Layer 0 is the TPM; layer 12 is a resource manager that answers for it.
        guard response >> 16 == 0 || response >> 16 == 12 else { return nil }
        return Code(rawValue: response & 0x80 == 0 ? response & 0xFFFF : response & 0xBF)
    }

    var isWrongCredential: Bool { code == .authFail || code == .badAuth }

    var isOutOfSlots: Bool { code == .objectMemory || code == .sessionMemory || code == .sessionHandles }

    func explained(at address: TPMAddress) -> EnclaveError {
        switch code {
        case .lockout:
            return EnclaveError(
                .pinLocked,
                "The TPM is locked out after wrong PINs or passwords. That passes with time: `enclavectl doctor` shows how long."
            )
        case .policyFail:
            return Self.bootStateChanged
        case .integrity:
            return .keyDamaged
        case .notStarted:
            return EnclaveError(
                .deviceUnavailable, "The TPM has not been started. Restart the machine, or run `tpm2_startup -c`.")
        default:
            let cause = TPMConnection.library?.Tss2_RC_Decode(response).map { String(cString: $0) } ?? ""
            return EnclaveError(
                .deviceUnavailable,
                "The TPM at \(address.text.quoted) cannot be used (0x\(String(response, radix: 16)), \(cause.printable)). "
                    + "Check that it is running and that this account may reach it, and try again.")
        }
    }

    static let bootStateChanged = EnclaveError(
        .bootStateChanged,
        "The key is bound to a boot state that this machine is not in. Boot it as it was, or replace the key with "
            + "`enclavectl rotate`.")
}
#endif
