extension Option {
    fileprivate static let format = Option("format", .choice("F", ["pem", "der"]), "For printing. Default: pem.")
}

extension Command {
    static let certificate = Command(
        name: "certificate", summary: "Store or print a key's certificate", operands: [.name, .file],
        options: [.format],
        details: """
            With FILE (PEM or DER, or - for standard input) it stores the certificate beside the key, in place of an \
            earlier one, so that TLS clients find both by one URI. With no FILE it prints it.
            """
    ) { call in
        let key = try call.key()
        let isStoring = call.operand(1) != nil
        if !isStoring, try InputFile("-").file.status().type == S_IFIFO {
            Terminal.note("Nothing is stored from standard input unless FILE is -.")
        }
        if isStoring { try call.file(at: 1).parse { try key.token.setCertificate($0, for: key) } }
        guard let der = try key.token.certificate(for: key) else {
            throw EnclaveError(
                .notFound,
                "The key \(key.name.quoted) has no certificate. Give a FILE to store, or - for standard input.")
        }
        let pem = PEM(label: "CERTIFICATE", der: der).text
        if isStoring {
            return Report(json: ["certificate": .string(pem)], advice: "Stored the certificate of \(key.name.quoted).")
        }
        guard call[.format] == "der" else { return Report(pem, json: ["certificate": .string(pem)]) }
        try Report.checkBinaryIsWelcome()
        return Report(binary: der, member: "der")
    }
}
