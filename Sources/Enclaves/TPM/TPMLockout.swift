#if os(Linux)
import CTSS2
import Primitives

/// The TPM's one counter of wrong credentials, which all its users share.
struct TPMLockout {
    let findings: [Finding]

    init(_ tpm: TPMConnection) throws {
        let list = try tpm.capability(TPM2_CAP_TPM_PROPERTIES, from: EP_PT_PERMANENT, count: 32).tpmProperties
        let properties = withUnsafeBytes(of: list.tpmProperty) {
            Array($0.assumingMemoryBound(to: TPMS_TAGGED_PROPERTY.self).prefix(Int(list.count)))
        }
        let value = { (tag: TPM2_PT) in Int(properties.first { $0.property == tag }?.value ?? 0) }
        let state = TPMA_PERMANENT(value(EP_PT_PERMANENT))
        let failures = value(EP_PT_LOCKOUT_COUNTER)
        let limit = value(EP_PT_MAX_AUTH_FAIL)
        let interval = value(EP_PT_LOCKOUT_INTERVAL)
        let isLockedOut = state & TPMA_PERMANENT_INLOCKOUT != 0
        let hasPassword = state & TPMA_PERMANENT_LOCKOUTAUTHSET != 0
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
