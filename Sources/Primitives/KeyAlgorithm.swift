import CLibcrypto

/// The kinds of key pair that an enclave makes. Later releases may add cases, so a switch needs a default.
public enum KeyAlgorithm: String, CaseIterable, Sendable {
    case p256
    case mlDSA65 = "ml-dsa-65"
    case mlDSA87 = "ml-dsa-87"
    case mlKEM768 = "ml-kem-768"
    case mlKEM1024 = "ml-kem-1024"

    package enum Family {
        case ellipticCurve, mlDSA, mlKEM
    }

    package var family: Family {
        switch self {
        case .p256: .ellipticCurve
        case .mlDSA65, .mlDSA87: .mlDSA
        case .mlKEM768, .mlKEM1024: .mlKEM
        }
    }

    package var publicKeyLength: Int {
        switch self {
        case .p256: 65
        case .mlDSA65: 1952
        case .mlDSA87: 2592
        case .mlKEM768: 1184
        case .mlKEM1024: 1568
        }
    }

    /// The length of a signature, or for ML-KEM of a ciphertext.
    package var outputLength: Int {
        switch self {
        case .p256: 64
        case .mlDSA65: 3309
        case .mlDSA87: 4627
        case .mlKEM768: 1088
        case .mlKEM1024: 1568
        }
    }

    /// Also the name that libcrypto is asked for: by the name "EC", a host's default ENGINE would take the request.
    package var objectIdentifier: String {
        switch self {
        case .p256: "1.2.840.10045.2.1"
        case .mlDSA65: "2.16.840.1.101.3.4.3.18"
        case .mlDSA87: "2.16.840.1.101.3.4.3.19"
        case .mlKEM768: "2.16.840.1.101.3.4.4.2"
        case .mlKEM1024: "2.16.840.1.101.3.4.4.3"
        }
    }

    /// Whether the libcrypto in this process has it. The post-quantum ones came with 3.5.
    package var isInLibcrypto: Bool { self == .p256 || Self.hasPostQuantum }

    private static let hasPostQuantum =
        (try? Libcrypto.call {
            let method = EVP_KEYMGMT_fetch(Libcrypto.context, mlDSA65.objectIdentifier, Libcrypto.properties)
            defer { EVP_KEYMGMT_free(method) }
            return method != nil
        }) ?? false
}
