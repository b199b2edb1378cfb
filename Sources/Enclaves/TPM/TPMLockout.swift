#if os(Linux)
import CTSS2
import Primitives

/// The TPM's one counter of wrong credentials, which all its users share.
struct TPMLockout {
    let findings: [Finding]

    init(_ tpm: TPMConnection) throws {
        let list = try tpm.capability(TPM2_CAP_TPM_PROPERTIES, from: 0x200, count: 32).tpmProperties
        let properties = withUnsafeBytes(of: list.tpmProperty) {
            Array($0.assumingMemoryBound(to: TPMS_TAGGED_PROPERTY.self).prefix(Int(list.count)))
        }
        let value = { (tag: TPM2_PT) in Int(properties.first { $0.property == tag }?.value ?? 0) }
        // TPM_PT_PERMANENT, _LOCKOUT_COUNTER, _MAX_AUTH_FAIL and _LOCKOUT_INTERVAL.
        let (state, failures, limit, interval) = (value(0x200), value(0x20E), value(0x20F), value(0x210))
        let (isLockedOut, hasPassword) = (state & 0x200 != 0, state & 0x4 != 0)
        let count = "\(failures) of \(limit) wrong tries are counted, and one is forgiven every \(interval) s."
        let wait =
            "The TPM is locked out for up to \(max(failures - limit + 1, 1) * interval) s more. Leave the machine on."
        let noPassword =
            "It has no password, so anyone who can reach the TPM can reset the count. Set one with "
            + "`tpm2_changeauth -c lockout`."
        findings =
            [isLockedOut ? Finding(.problem, "TPM lockout", "\(wait) \(count)") : Finding(.ok, "TPM lockout", count)]
            + (hasPassword ? [] : [Finding(.warning, "TPM lockout", noPassword)])
    }
}
#endif
