extension Option {
    fileprivate static let via = Option(
        "via", .choice("WAY", ["provider", "engine"]), "For openssl. Default: whichever is installed.")
}

extension Command {
    static let config = Command(
        name: "config", summary: "Print the configuration for a client",
        operands: [.oneOf(["ssh", "openssl", "nginx", "java", "nss"]), .optionalName], options: [.via],
        details: """
            ssh is for ~/.ssh/config, openssl is a whole file for OPENSSL_CONF, nginx goes into a server block and \
            takes the key's NAME, java is a SunPKCS11 file, and nss is added to a database's pkcs11.txt. With \
            --pin-file, the OpenSSL provider and nginx read the PIN from that file.
            """
    ) { call in
        guard let module = Installation.module else { throw Installation.missingModule }
        let pinFile = try call[.pinFile].map { path in
            guard let whole = Paths.resolved(path) else { throw EnclaveError.system("find \(path.quoted)") }
            return whole
        }
        guard !(module + (pinFile ?? "")).unicodeScalars.contains(where: \.isDisruptive) else {
            throw EnclaveError(
                .invalidInput, "A path with a control character cannot stand in a configuration file. Move the file.")
        }
        let text =
            switch call.operands[0] {
            case "ssh": "\nHost *\n    PKCS11Provider \(inQuotes(module))"
            case "openssl": openssl(module: module, pinFile: pinFile, via: call[.via])
            case "nginx": try nginx(call, pinFile: pinFile)
            case "java": try java(module: module, token: call.token())
            default: "library=\(module)\nname=\(Product.name)\n"
            }
        return Report("\(text)\n", json: ["config": .string("\(text)\n")])
    }

    private static func inQuotes(_ text: String) -> String { "\"\(text.escaping("\\\""))\"" }

    private static func pinSource(_ path: String) -> String {
        ";pin-source=" + String(percentEncoding: path.utf8) { $0.isAlphanumeric || "/-._".utf8.contains($0) }
    }

    private static func openssl(module: String, pinFile: String?, via: String?) -> String {
        let isInstalled = { (folder: String) in
            ["so", "dylib"].contains { access("\(folder)/pkcs11.\($0)", F_OK) == 0 }
        }
        let usesEngine =
            via.map { $0 == "engine" }
            ?? (!isInstalled(Libcrypto.providerFolder) && isInstalled(Libcrypto.engineFolder))
        let engine = """
            engines = engines

            [engines]
            pkcs11 = pkcs11

            [pkcs11]
            engine_id = pkcs11
            MODULE_PATH = \(inQuotes(module))\(pinFile.map { "\n# The engine takes a PIN file only from the key's URI. Add to it: \(pinSource($0))" } ?? "")
            """
        let provider = """
            providers = providers

            [providers]
            default = default_provider
            pkcs11 = pkcs11

            [default_provider]
            activate = 1

            [pkcs11]
            activate = 1
            pkcs11-module-path = \(inQuotes(module))
            pkcs11-module-encode-provider-uri-to-pem = true\(pinFile.map { "\npkcs11-module-token-pin = \(inQuotes("file:\($0)"))" } ?? "")
            """
        let request = "[req]\ndistinguished_name = subject\n\n[subject]"
        return "openssl_conf = openssl_init\n\n\(request)\n\n[openssl_init]\n\(usesEngine ? engine : provider)"
    }

    private static func nginx(_ call: Invocation, pinFile: String?) throws -> String {
        let keys = call.operand(1) == nil ? try call.token().keys() : [try call.key(at: 1)]
        guard keys.count == 1, let key = keys.first else {
            throw UsageError("Name the key: enclavectl config nginx NAME.")
        }
        let source = pinFile.map(pinSource)
        guard try source != nil || !key.token.hasPIN() else {
            throw UsageError("nginx cannot ask for the PIN. Add --pin-file.")
        }
        return """
            # Start nginx with OPENSSL_CONF naming the output of `enclavectl config openssl --via engine`, and with
            # ENCLAVE_PKCS11_HOME=\(try call.keystore().home.shellWord). The workers' account must own that folder.
            ssl_certificate_key "engine:pkcs11:\(key.uri)\(source ?? "")";
            """
    }

    private static func java(module: String, token: Token) -> String {
        """
        name = enclave
        library = \(inQuotes(module))
        slot = \(token.slot)
        attributes(generate, CKO_PRIVATE_KEY, CKK_EC) = {
          CKA_TOKEN = true
          CKA_SIGN = true
          CKA_DERIVE = true
        }
        """
    }
}
