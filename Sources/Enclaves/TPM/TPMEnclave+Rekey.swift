#if os(Linux)
import Primitives

extension TPMEnclave {
    package func renewRoot(_ root: Bytes, deviceKey: SecretBytes, owner: SecretBytes) throws -> Bytes? {
        let fresh = try makeRoot(deviceKey: deviceKey, owner: owner)
        guard try Root(fresh).name == Root(root).name else {
            throw EnclaveError(
                .unsupported, "The TPM now offers another storage key than this token's, so nothing was changed.")
        }
        return fresh
    }
}
#endif
