import CLibcrypto

/// An X.509 certificate, parsed but not validated.
package final class Certificate {
    package let der: Bytes
    private let parsed: Owned

    /// Nil unless the bytes are exactly one certificate.
    package init?(der: Bytes) throws {
        self.der = der
        var made: OpaquePointer?
        try Libcrypto.call {
            let fresh = X509_new_ex(Libcrypto.context, Libcrypto.properties)
            guard let whole = Libcrypto.decode(der, into: fresh, free: X509_free, d2i: d2i_X509) else { return }
            if X509_up_ref(whole.pointer) == 1 { made = whole.pointer }
        }
        guard made != nil else { return nil }
        parsed = try Owned(made, free: X509_free)
    }

    /// The certificates in a PEM or DER file, in order. There is at least one.
    package static func all(in file: Bytes) throws -> [Certificate] {
        if let certificate = try Certificate(der: file) { return [certificate] }
        let text = SavedText(file)
        let certificates = try PEM.blocks(in: text).filter { $0.label == "CERTIFICATE" }.map { block in
            guard let certificate = try Certificate(der: block.der) else {
                throw EnclaveError(.invalidInput, "One of its certificates is damaged.")
            }
            return certificate
        }
        let found = try certificates.isEmpty ? text.readings.compactMap(Certificate.init) : certificates
        guard !found.isEmpty else {
            throw EnclaveError(.invalidInput, "It holds no certificate. Give one as PEM or DER.")
        }
        return found
    }

    package func publicKey() throws -> PublicKey {
        try Libcrypto.call { try PublicKey(info: X509_get_X509_PUBKEY(parsed.pointer)) }
    }

    /// The three fields by which PKCS#11 clients search, each as DER.
    package func names() throws -> (subject: Bytes, issuer: Bytes, serialNumber: Bytes) {
        try Libcrypto.call {
            (
                try Libcrypto.encode { i2d_X509_NAME(X509_get_subject_name(parsed.pointer), $0) },
                try Libcrypto.encode { i2d_X509_NAME(X509_get_issuer_name(parsed.pointer), $0) },
                try Libcrypto.encode { i2d_ASN1_INTEGER(X509_get0_serialNumber(parsed.pointer), $0) }
            )
        }
    }
}
