/// A file that holds X.509 certificates, or else OpenSSH ones.
package enum AnyCertificateFile {
    case x509(CertificateFile)
    case ssh([SSHCertificate])

    package init(parsing file: Bytes) throws {
        do {
            self = .x509(try CertificateFile(parsing: file))
        } catch {
            let certificates = try SSHCertificate.all(in: file)
            guard !certificates.isEmpty else { throw error }
            self = .ssh(certificates)
        }
    }
}
