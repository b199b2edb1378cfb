#if os(Linux)
import Primitives

/// A TCTI string that is safe to pass to tpm2-tss, whose loader would otherwise run any library or command.
struct TPMAddress: Sendable {
    let text: String
    let kind: String
    private let configuration: String

    init(_ text: String) throws {
        self.text = text
        kind = String(text.prefix { $0 != ":" })
        configuration = String(text.dropFirst(kind.count + 1))
        guard ["device", "tabrmd", "swtpm", "mssim"].contains(kind), !text.utf8.contains(0),
            kind != "device" || configuration.hasPrefix("/dev/")
        else {
            throw EnclaveError(
                .invalidInput,
                "\(text.quoted) is not an allowed TPM address. Set ENCLAVE_PKCS11_TCTI to device:/dev/…, tabrmd:…, "
                    + "swtpm:… or mssim:….")
        }
    }

    /// Whether something gives each connection its own slots, and frees them when it ends.
    var hasResourceManager: Bool { kind == "tabrmd" || (kind == "device" && configuration.hasPrefix("/dev/tpmrm")) }

    /// The same for every process that uses this TPM.
    func lockName() throws -> String {
        let place = configuration.split(separator: ",").sorted().joined(separator: ",")
        return "\(Product.name)-tpm-\(try Hash.sha256.digest(of: Bytes(place.utf8)).prefix(12).hex)"
    }

    /// Names the usual causes, which tpm2-tss reports alike.
    func checkDevice() throws {
        guard kind == "device" else { return }
        guard (try? Paths.status(configuration, followingLinks: true))?.type == S_IFCHR else {
            throw EnclaveError(
                .deviceUnavailable,
                "There is no TPM at \(configuration.quoted). Enable it in the firmware, or set ENCLAVE_PKCS11_TCTI.")
        }
        guard faccessat(AT_FDCWD, configuration, R_OK | W_OK, AT_EACCESS) == 0 else {
            throw EnclaveError(
                .deviceUnavailable,
                "This account may not use \(configuration.quoted). Run `sudo usermod -aG tss $USER`, and log in again.")
        }
    }
}
#endif
